package promises

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/testkit"
)

// These are in the archive of each format.
const (
	folderName     = "data"
	backupName     = "hark.backup"
	engineName     = "saved.engine"
	transcriptName = "transcript.json"
)

func archivePath(format int) string {
	return filepath.Join("testdata", fmt.Sprintf("format-%d.zip", format))
}

// A sample is an archive, unpacked.
type sample struct {
	transcript
	folder string
}

func unpack(t *testing.T, format int) sample {
	archive, err := zip.OpenReader(archivePath(format))
	if err != nil {
		t.Fatalf("%v; for a new format, run go test ./internal/promises -write-data", err)
	}
	defer func() { testkit.Check(t, archive.Close()) }()
	s := sample{folder: t.TempDir()}
	testkit.Check(t, os.CopyFS(s.folder, archive))
	testkit.Check(t, json.Unmarshal(testkit.Must(fs.ReadFile(archive, transcriptName))(t), &s.transcript))
	return s
}

func (s sample) path(names ...string) string {
	return filepath.Join(s.folder, filepath.Join(names...))
}

// replay returns the first way in which a server on the sample's folder departs from the transcript.
func (s sample) replay(t *testing.T, patience time.Duration) error {
	r := newRig(t, s.path(folderName))
	r.admin = s.Admin
	err := r.tryStart()
	for i := 0; i < len(s.Steps) && err == nil; i++ {
		err = r.play(s.Steps[i], patience)
	}
	return err
}

// runHark has no settings from the environment.
func runHark(arguments ...string) (string, error) {
	command := exec.Command(binary, arguments...)
	command.Env = []string{}
	output, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return string(output), nil
}

func (s sample) restore(t *testing.T, flags ...string) error {
	testkit.Check(t, os.RemoveAll(s.path(folderName)))
	_, err := runHark(append([]string{"restore", "--data", s.path(folderName), s.path(backupName)}, flags...)...)
	return err
}

func TestTheDataOfEveryFormatOpensWholeAndGoesOn(t *testing.T) {
	if *writeData {
		writeSample(t)
	}
	t.Parallel()
	for format := 1; format <= journal.Format; format++ {
		for name, prepare := range map[string]func(*testing.T, sample) error{
			"folder":                    func(*testing.T, sample) error { return nil },
			"folder without feed index": func(_ *testing.T, s sample) error { return os.RemoveAll(s.path(folderName, "feeds")) },
			"backup":                    func(t *testing.T, s sample) error { return s.restore(t) },
			"backup in 3 partitions":    func(t *testing.T, s sample) error { return s.restore(t, "--partitions", "3") },
		} {
			t.Run(fmt.Sprint(format, "/", name), func(t *testing.T) {
				t.Parallel()
				s := unpack(t, format)
				testkit.Check(t, prepare(t, s))
				testkit.Check(t, s.replay(t, testkit.Patience))
			})
		}
	}
}

func TestAFolderWithAStreamMissingIsRefused(t *testing.T) {
	t.Parallel()
	for _, stream := range []string{"HARK_LOG", "HARK_OUTPUT_0", "HARK_DELIVERIES_0", "HARK_SNAPSHOTS"} {
		t.Run(stream, func(t *testing.T) {
			s := unpack(t, journal.Format)
			folders := testkit.Must(filepath.Glob(s.path(folderName, "jetstream", "*", "streams", stream)))(t)
			for _, folder := range folders {
				testkit.Check(t, os.RemoveAll(folder))
			}
			if err := s.replay(t, 0); err == nil || !strings.Contains(err.Error(), "is not whole") {
				t.Errorf("without %q: got %v", folders, err)
			}
		})
	}
}

func currentFormats(t *testing.T) map[string]any {
	formats := child(decoded([]byte(testkit.Must(runHark("version", "--format", "json"))(t))).(node), "formats")
	delete(formats, "feed_index") // It is built again.
	return formats
}

// An earlier release then refuses a folder at its first newer record, and not in the middle of matching.
func TestTheDataFormatRisesWithEveryFormatWithinIt(t *testing.T) {
	t.Parallel()
	if was, is := unpack(t, journal.Format).Formats, currentFormats(t); !maps.Equal(was, is) {
		t.Errorf("the formats were %v, and are %v; raise journal.Format too", was, is)
	}
}

func TestABackupOfANewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	s := unpack(t, journal.Format)
	backup := testkit.Must(os.ReadFile(s.path(backupName)))(t)
	backup[len("hark backup\n")]++
	testkit.Check(t, os.WriteFile(s.path(backupName), backup, 0o600))
	if err := s.restore(t); err == nil || !strings.Contains(err.Error(), "newer version") {
		t.Errorf("got %v", err)
	}
}
