# Runs on a node, for files.go. It reads names, times and /proc, and never a file's content.
# It uses only what Debian's essential packages have. Each record that it prints ends with a zero byte.
use strict;
$ENV{LC_ALL} = 'C';
$| = 1;

my $most_entries = 500_000;
my $pods_folder = '/var/lib/kubelet/pods';
my @print_entry = ('-exec', 'stat', '--printf', 'entry %d:%i %A %.9W %.9X %.9Y %.9Z %n\0', '{}', '+');

sub slurp { open(my $file, '<', shift) or return ''; local $/; return <$file> // '' }
sub names { opendir(my $folder, shift) or return; return grep { /^\d+$/ } readdir $folder }
sub inode { my @stat = stat shift or return; return "$stat[0]:$stat[1]" }
sub output_of { open(my $pipe, '-|', @_) or die "cannot run $_[0]: $!\n"; local $/; return <$pipe> // '' }

# Maps each pod to its processes. A cgroup's path has the pod's UID in v1 and in v2, with _ for - under systemd.
sub processes_of {
  my %pids;
  for my $pid (names '/proc') {
    my $cgroup = slurp("/proc/$pid/cgroup") =~ tr/_/-/r;
    for my $pod (grep { index($cgroup, "pod$_") >= 0 } @_) {
      push @{$pids{$pod}}, $pid if slurp("/proc/$pid/comm") ne "pause\n";
    }
  }
  return %pids;
}

# Gives [inode, read or write, path, whether it is locked] for each file that a process has open.
sub open_files {
  my ($pid, @open) = shift;
  for my $fd (names "/proc/$pid/fd") {
    my $path = readlink "/proc/$pid/fd/$fd";
    next unless $path =~ m{^/} && -f "/proc/$pid/fd/$fd";
    my $info = slurp "/proc/$pid/fdinfo/$fd";
    my ($flags) = $info =~ /^flags:\s*(\d+)/m;
    my $inode = inode("/proc/$pid/fd/$fd") or next;
    push @open, [$inode, oct($flags) & 3 ? 'write' : 'read', $path, scalar $info =~ /^lock:/m];
  }
  return @open;
}

# The same for shared mappings, which stay after their file is closed.
sub mapped_files {
  my ($pid, %seen, @mapped) = shift;
  for (split /\n/, slurp "/proc/$pid/maps") {
    my ($write, $path) = m{^\S+ .(.).s \S+ \S+ \d+ +(/.*)} or next;
    next if $seen{"$write$path"}++;
    my $inode = inode("/proc/$pid/root$path") or next;
    push @mapped, [$inode, $write eq 'w' ? 'write' : 'read', $path];
  }
  return @mapped;
}

# Prints the entries that find gives in a folder. A file may go while it runs, so its errors are ignored.
sub print_entries {
  my ($folder, @find) = @_;
  chdir $folder or return;
  open(my $found, '-|', 'sh', '-c', 'exec "$@" 2>/dev/null', 'sh', @find, @print_entry) or die "cannot run find: $!\n";
  local ($/, $|) = ("\0", 0);
  while (<$found>) {
    print if /\0$/;
    last if $. >= $most_entries;
  }
  close $found;
  chdir '/';
}

sub list {
  my ($pods, $search, @folders) = @_;
  for my $folder (grep { -d } @folders) {
    my $options = output_of('findmnt', '-no', 'OPTIONS', '-T', $folder);
    printf "folder %d %s\0", scalar $options =~ /\bnoatime\b/, $folder;
    print_entries($folder, qw{find . -xdev ( -type d -o -type f -size +0 )});
  }
  my %pids = processes_of(split /,/, $pods);
  for my $pod (sort keys %pids) {
    # The kubelet fills this folder just before it starts the pod's first container.
    my $set_up = "$pods_folder/$pod/volumes";
    next unless -d $set_up;
    printf "pod %s %s\0", $pod, output_of('stat', '--printf', '%.9Y', $set_up);
    my (%printed, %searched);
    for my $pid (@{$pids{$pod}}) {
      my $cwd = [scalar inode("/proc/$pid/cwd"), 'cwd', readlink "/proc/$pid/cwd"];
      for (grep { $_->[0] } $cwd, open_files($pid), mapped_files($pid)) {
        print "open @$_[0..2]\0" unless $printed{"@$_[0, 1]"}++;
      }
      next if index($search, $pod) < 0 || $searched{readlink "/proc/$pid/ns/mnt"}++;
      # The kubelet keeps the files of ConfigMaps and Secrets in folders whose names begin with two dots.
      print_entries("/proc/$pid/root", qw{timeout 10 find . ( -path ./proc -o -path ./sys -o -path ./dev -o -name ..?* )},
        qw{-prune -o -type f -size +0 -newer}, $set_up);
    }
  }
}

sub touch {
  system 'sh', '-c', 'find "$@" -xdev -type f -size +0 -exec touch -a -c {} + 2>/dev/null', 'sh', @_;
}

sub overlap {
  my ($old, $new) = @_;
  my (%told, %opened_by_new, %pids);
  my $tell = sub { print "$_[0]\0" unless $told{$_[0]}++ };
  for (my $round = 0;; $round++) {
    %pids = processes_of($old, $new) if $round % 5 == 0;
    last unless $pids{$old};
    if ($pids{$new}) {
      $tell->('both');
      for my $pod ($new, $old) {
        for (map { open_files($_), $round % 5 ? () : mapped_files($_) } @{$pids{$pod}}) {
          my ($inode, $mode, $path, $locked) = @$_;
          $tell->("locked $path") if $locked;
          next if $mode ne 'write';
          $opened_by_new{$inode} = 1 if $pod eq $new;
          $tell->("written $path") if $pod eq $old && $opened_by_new{$inode};
        }
      }
    }
    # A file may be open only for a moment. But a rollout that is stuck is not worth much processor time.
    vec(my $input = '', fileno STDIN, 1) = 1;
    last if select($input, undef, undef, $pids{$new} && $round < 3000 ? 0.01 : 0.05) > 0;
  }
}

my %commands = (list => \&list, touch => \&touch, overlap => \&overlap);
my $command = shift;
$commands{$command}->(@ARGV);
