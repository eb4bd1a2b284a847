package scan

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	gzipMagic = "\x1f\x8b\x08"
	// mostGzips allows for Firehose, which may gzip what CloudWatch has gzipped.
	mostGzips = 3
	// sniffed is the length of a tar header. The text after one would pass for a log.
	sniffed = 512
	// wholeLine is the longest line that is read in one piece.
	wholeLine = 1 << 20
)

// openText gives an input as UTF-8, unless it is not text.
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
	if isBinary(start) {
		return nil, errors.New("it is neither text nor gzip; unpack it and name its files, or save it as UTF-8")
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
	// A PDF begins as text, and compresses its pages.
	return controls > 2 || bytes.HasPrefix(start, []byte("%PDF-"))
}
