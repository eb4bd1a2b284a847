package kind

import (
	"bufio"
	"bytes"
	"context"
	_ "embed" // for the script
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// filesScript is Perl because a shell would start a program for each open file, and every node image has Perl.
//
//go:embed files.pl
var filesScript string

// filesTimeout bounds one listing.
const filesTimeout = time.Minute

// FileQuery says which files of a node to look at. No file is opened.
type FileQuery struct {
	// Folders are listed.
	Folders []string
	// Pods are UIDs. Their open files are listed.
	Pods []string
	// Search holds some of Pods. Their containers are searched for the files that they have written.
	Search []string
}

// NodeFiles answers a FileQuery.
type NodeFiles struct {
	// Folders is by the folder's path, and Pods by UID. A pod that the node has not set up is missing.
	Folders map[string]*Folder
	Pods    map[string]*PodFiles
}

// Folder holds all folders, and all files that are not empty, under one folder. Their paths are relative to it.
type Folder struct {
	NoAccessTimes bool
	Entries       []Entry
}

// Entry is a file or a folder.
type Entry struct {
	evidence.FileTimes
	// Inode tells it from every other on the node, under any mount.
	Inode  string
	Folder bool
}

// PodFiles has paths as the pod's containers see them.
type PodFiles struct {
	Started time.Time
	Open    []OpenFile
	Written []Entry
}

// OpenFile is open or mapped in a process, or is its working folder.
type OpenFile struct {
	Inode, Path   string
	Folder, Write bool
}

// ListFiles looks at a node's files.
func (c *Cluster) ListFiles(ctx context.Context, node string, query FileQuery) (NodeFiles, error) {
	args := []string{"list", strings.Join(query.Pods, ","), strings.Join(query.Search, ",")}
	output, err := c.runFilesScript(ctx, node, append(args, query.Folders...))
	if err != nil {
		return NodeFiles{}, err
	}
	files := NodeFiles{Folders: map[string]*Folder{}, Pods: map[string]*PodFiles{}}
	// Each record belongs to the last folder or pod that was named.
	pod, entries := new(PodFiles), new([]Entry)
	for record := range strings.SplitSeq(output, "\x00") {
		switch tag, rest, _ := strings.Cut(record, " "); tag {
		case "folder":
			f := fields(rest, 2)
			folder := &Folder{NoAccessTimes: f[0] == "1"}
			files.Folders[f[1]], entries = folder, &folder.Entries
		case "pod":
			f := fields(rest, 2)
			pod = &PodFiles{Started: nodeTime(f[1])}
			files.Pods[f[0]], entries = pod, &pod.Written
		case "open":
			f := fields(rest, 3)
			pod.Open = append(pod.Open, OpenFile{Inode: f[0], Folder: f[1] == "cwd", Write: f[1] == "write", Path: f[2]})
		case "entry":
			*entries = append(*entries, parseEntry(rest))
		}
	}
	return files, nil
}

func parseEntry(text string) Entry {
	f := fields(text, 7)
	file := evidence.FileTimes{
		Created: nodeTime(f[2]), Read: nodeTime(f[3]), Modified: nodeTime(f[4]), Changed: nodeTime(f[5]),
		Path: evidence.UnscrubbedText(strings.ToValidUTF8(strings.TrimPrefix(f[6], "./"), "?")),
	}
	if file.Created.Unix() <= 0 { // some file systems do not record it
		file.Created = file.Modified
	}
	return Entry{FileTimes: file, Inode: f[0], Folder: strings.HasPrefix(f[1], "d")}
}

// fields splits a record at its spaces. The last field is the rest.
func fields(text string, n int) []string {
	return append(strings.SplitN(text, " ", n), make([]string, n)...)
}

// nodeTime reads seconds with nine decimals.
func nodeTime(text string) time.Time {
	whole, fraction, _ := strings.Cut(text, ".")
	seconds, _ := strconv.ParseInt(whole, 10, 64) // stat wrote both
	nanoseconds, _ := strconv.ParseInt(fraction, 10, 64)
	return time.Unix(min(max(seconds, 0), latestTime), nanoseconds).UTC()
}

// latestTime keeps a file's time within what JSON can hold.
const latestTime = 1 << 37

// RecordNextReads sets the access time of each file under the folders to now.
// Linux otherwise records only the first read after a write, and one a day after that.
func (c *Cluster) RecordNextReads(ctx context.Context, node string, folders []string) error {
	_, err := c.runFilesScript(ctx, node, append([]string{"touch"}, folders...))
	return err
}

func (c *Cluster) runFilesScript(ctx context.Context, node string, args []string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, filesTimeout, ErrNoAnswer)
	defer cancel()
	var output bytes.Buffer
	if err := c.exec(ctx, node, nil, &output, slices.Concat([]string{"perl", "-e", filesScript}, args)...); err != nil {
		return "", fmt.Errorf("looking at the files of %s: %w", node, err)
	}
	return output.String(), nil
}

// Overlap is something that two pods did while both ran. The zero value says only that both ran.
type Overlap struct {
	// Written is a file that the old pod had open for writing, after the new pod had opened it so.
	Written string
	// Locked is a file on which either pod held a lock.
	Locked string
}

// WatchOverlap tells of each Overlap once. It returns when the old pod has no process left, or when the context ends.
func (c *Cluster) WatchOverlap(ctx context.Context, node, oldPod, newPod string, tell func(Overlap)) error {
	// The engine leaves a command running when its client ends. So the script ends when its input closes.
	stdin, input, err := os.Pipe()
	if err != nil {
		return err
	}
	output, stdout := io.Pipe()
	go func() {
		err := c.exec(ctx, node, stdin, stdout, "perl", "-e", filesScript, "overlap", oldPod, newPod)
		stdout.CloseWithError(errors.Join(err, stdin.Close(), input.Close()))
	}()
	for records := bufio.NewReader(output); ; {
		record, err := records.ReadString(0)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("watching two pods on %s: %w", node, err)
		}
		switch tag, path, _ := strings.Cut(strings.TrimSuffix(record, "\x00"), " "); tag {
		case "written":
			tell(Overlap{Written: path})
		case "locked":
			tell(Overlap{Locked: path})
		default:
			tell(Overlap{})
		}
	}
}
