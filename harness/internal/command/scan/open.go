package scan

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	gzipMagic = "\x1f\x8b\x08"
	// mostGzips allows for Firehose, which may gzip what CloudWatch has gzipped.
	mostGzips = 3
	sniffed   = 4 << 10
	// wholeLine is the longest line that is read in one piece.
	wholeLine = 1 << 20
)

// containers are the files that logs often come in. The text in some shows through, and would pass for a log.
var containers = []struct {
	offset      int
	magic, what string
	remedy      string
}{
	{257, "ustar\x00", "a tar archive", "unpack it and name its files, or use: tar -xOf FILE | rehearse scan"},
	{257, "ustar  \x00", "a tar archive", "unpack it and name its files, or use: tar -xOf FILE | rehearse scan"},
	{0, "PK\x03\x04", "a zip archive", "unpack it and name its files, or use: unzip -p FILE | rehearse scan"},
	{0, "7z\xbc\xaf", "a 7z archive", "unpack it and name its files"},
	{0, "Rar!\x1a", "a RAR archive", "unpack it and name its files"},
	{4, "1AY&SY", "compressed with bzip2", "use: bzcat FILE | rehearse scan"},
	{0, "\xfd7zXZ", "compressed with xz", "use: xzcat FILE | rehearse scan"},
	{0, "\x28\xb5\x2f\xfd", "compressed with zstd", "use: zstdcat FILE | rehearse scan"},
	{0, "\x04\x22\x4d\x18", "compressed with lz4", "use: lz4cat FILE | rehearse scan"},
	{0, "Obj\x01", "an Avro file", "write each record's Body to a file, and name that"},
	{0, "PAR1\x15", "a Parquet file", "export the log as JSON"},
	{0, "LPKSHHRH", "a systemd journal", "use: journalctl --file FILE | rehearse scan"},
	{0, "%PDF-", "a PDF", "save its text, and name that"},
}

// openText gives an input as UTF-8, or says what it is instead of text.
func openText(from io.Reader) (*bufio.Reader, error) {
	buffered := bufio.NewReaderSize(from, 1<<16)
	for range mostGzips {
		if magic, _ := buffered.Peek(2); string(magic) != gzipMagic[:2] {
			break
		}
		unpacked, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		buffered = bufio.NewReaderSize(unpacked, 1<<16)
	}
	text := bufio.NewReaderSize(transform.NewReader(buffered, unicode.BOMOverride(transform.Nop)), wholeLine)
	start, err := text.Peek(sniffed)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	for _, c := range containers {
		if len(start) > c.offset && bytes.HasPrefix(start[c.offset:], []byte(c.magic)) {
			return nil, fmt.Errorf("it is %s; %s", c.what, c.remedy)
		}
	}
	if isBinary(start) {
		return nil, errors.New("not text, nor gzip; unpack it first, or save it as UTF-8")
	}
	return text, nil
}

// isBinary counts control characters. A run of NULs is one, since logrotate's copytruncate leaves those in real logs.
func isBinary(start []byte) bool {
	controls := 0
	for i, b := range start {
		isRun := b == 0 && i > 0 && start[i-1] == 0
		if b < ' ' && !isRun && bytes.IndexByte([]byte("\a\b\t\n\v\f\r\x1b"), b) < 0 {
			controls++
		}
	}
	return controls > 2 && controls*20 > len(start)
}
