package kind

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"sync"
)

// A tunnel carries a node's connections to this process through the standard streams of an exec. So it needs no
// route from the node to the host, which Docker Desktop and rootless Podman lack, and it opens no port on the host.
//
// A frame is a connection's number, a length, and that many bytes. An empty one opens or closes its connection,
// and the first, for number 0, says that the node listens.
type frameHeader struct{ Connection, Length uint32 }

// tunnelScript is the node's end. For as long as it runs, containerd has it as the mirror of every registry.
// It is Perl because that is the one program in a node image that can listen on a port and read a pipe.
const tunnelScript = `
use IO::Select;
use IO::Socket::INET;
my $dir = shift;
$SIG{PIPE} = 'IGNORE';
$| = 1;
my $listener = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 128) or die "cannot listen: $!\n";
my $mirror = sprintf qq([host."http://127.0.0.1:%d"]\ncapabilities = ["pull", "resolve"]\n), $listener->sockport;
system 'mkdir', '-p', $dir;
open my $file, '>', "$dir/hosts.toml" or die "cannot write in $dir: $!\n";
print $file $mirror;
close $file;

my $readable = IO::Select->new(\*STDIN, $listener);
my ($last, %socket, %number) = (0);
sub frame { print pack 'N N/a*', @_ }
sub take {
  my ($length, $data) = (shift, '');
  sysread(STDIN, $data, $length - length $data, length $data) or leave() while length $data < $length;
  return $data;
}
sub drop {
  my $socket = delete $socket{+shift} or return;
  $readable->remove($socket);
  delete $number{$socket};
}
sub leave {
  local $/;
  open my $file, '<', "$dir/hosts.toml" or exit;
  unlink "$dir/hosts.toml" if <$file> eq $mirror;
  exit;
}

frame(0, '');
while (1) {
  for my $ready ($readable->can_read) {
    if ($ready == $listener) {
      my $socket = $listener->accept or next;
      $socket{++$last} = $socket;
      $number{$socket} = $last;
      $readable->add($socket);
      frame($last, '');
    } elsif ($ready == \*STDIN) {
      my ($number, $length) = unpack 'N N', take(8);
      my $data = take($length);
      drop($number) if !$length;
      $socket{$number}->print($data) if $socket{$number};
    } elsif (my $number = $number{$ready}) {
      sysread $ready, my $data, 65536;
      frame($number, $data);
      drop($number) if !length $data;
    }
  }
}`

// tunnel is the host's end, as a listener.
type tunnel struct {
	accepted chan net.Conn
	closed   chan struct{}
	closing  sync.Once
}

func newTunnel() *tunnel { return &tunnel{accepted: make(chan net.Conn), closed: make(chan struct{})} }

func (t *tunnel) Accept() (net.Conn, error) {
	select {
	case connection := <-t.accepted:
		return connection, nil
	case <-t.closed:
		return nil, net.ErrClosed
	}
}

func (t *tunnel) Close() error {
	t.closing.Do(func() { close(t.closed) })
	return nil
}

func (t *tunnel) Addr() net.Addr { return &net.UnixAddr{Name: "tunnel"} }

// carry serves one run of tunnelScript, until its output ends. It calls listening at the first frame.
func (t *tunnel) carry(fromNode io.Reader, toNode io.Writer, listening func()) {
	frames, out := bufio.NewReader(fromNode), &frameWriter{to: toNode}
	open := map[uint32]net.Conn{}
	defer func() {
		for _, connection := range open {
			connection.Close()
		}
	}()
	var header frameHeader
	var last uint32
	for binary.Read(frames, binary.BigEndian, &header) == nil {
		number, data := header.Connection, io.LimitReader(frames, int64(header.Length))
		switch {
		case number == 0:
			listening()
		case number > last:
			last, open[number] = number, t.open(number, out)
		case open[number] == nil:
		case header.Length == 0:
			open[number].Close()
			delete(open, number)
		default:
			_, _ = io.Copy(open[number], data) // the server may have closed it
		}
		_, _ = io.Copy(io.Discard, data) // a failure shows at the next header
	}
}

// open gives the server a connection, and returns its other end.
func (t *tunnel) open(number uint32, out *frameWriter) net.Conn {
	ours, servers := net.Pipe()
	go func() {
		defer ours.Close()
		for buffer := make([]byte, 64<<10); ; {
			n, err := ours.Read(buffer)
			if n == 0 && err == nil {
				continue
			}
			if out.send(number, buffer[:n]) != nil || err != nil {
				return
			}
		}
	}()
	select {
	case t.accepted <- servers:
	case <-t.closed:
		servers.Close()
	}
	return ours
}

type frameWriter struct {
	mu sync.Mutex
	to io.Writer
}

func (w *frameWriter) send(number uint32, data []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := binary.Write(w.to, binary.BigEndian, frameHeader{number, uint32(len(data))}); err != nil {
		return err
	}
	_, err := w.to.Write(data)
	return err
}
