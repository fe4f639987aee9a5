// Package planfile reads and writes a saved plan, and says how a later run's target and settings differ from it.
// Package gate compares the changes.
package planfile

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/stored"
	"hcpkit/tools/internal/engine/version"
)

const (
	kind = "hcpkit plan"
	// MaxSize is ample for the first plan of a thousand clusters.
	MaxSize = 64 << 20
)

// header is what every format starts with.
type header struct {
	Kind   string `json:"kind"`
	Format int    `json:"format"`
}

// File is a saved plan.
type File struct {
	header
	// Hcpkit is the version that saved it, for people.
	Hcpkit string    `json:"hcpkit"`
	Saved  time.Time `json:"saved"`
	Task   string    `json:"task"`
	Target Target    `json:"target"`
	// Settings holds those of each cluster and of each extra pool, by its name.
	Settings map[string]Settings `json:"settings"`
	Changes  []gate.Change       `json:"changes"`
	// Salt keeps two plans from showing that their files are equal.
	Salt string `json:"salt"`
	// Checksum finds damage and edits. It is no signature: anyone can work it out.
	Checksum string `json:"checksum"`
}

// New starts the plan of a task.
func New(task string) *File {
	return &File{
		header: header{Kind: kind, Format: stored.Format},
		Hcpkit: version.Current().Version,
		Saved:  time.Now().UTC().Truncate(time.Millisecond),
		Task:   task,
		Salt:   rand.Text(),
	}
}

// sum does not depend on the file's layout, so a plan that jq has indented anew still opens.
func (f File) sum() (string, error) {
	f.Checksum = ""
	content, err := json.Marshal(f)
	return fmt.Sprintf("sha256:%x", sha256.Sum256(content)), err
}

// Write saves the plan in one step.
func (f File) Write(path string) (err error) {
	f.Checksum, err = f.sum()
	if err != nil {
		return err
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(f); err != nil {
		return err
	}
	if text.Len() > MaxSize {
		return fault.New("%s: the plan is larger than %d MB", settings.PlanOut.Name, MaxSize>>20).
			Fix("Plan the fleet in parts, with ONLY=.")
	}
	if err := files.Write(path, []byte(text.String())); err != nil {
		return fault.New("%s: %w", settings.PlanOut.Name, err).Fix("Name a file in a folder that you can write to.")
	}
	return nil
}

// Read opens the plan at path. again is the command that saves a new one.
func Read(path, again string) (*File, error) {
	name := settings.Plan.Name
	refuse := func(cause error) error {
		return fault.New("%s: %s %w", name, files.Display(path), cause).
			Fix("Name the file that a dry run has saved, or save a new one with `%s`.", again)
	}
	text, err := files.ReadLongText(name, path, MaxSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, refuse(errors.New("does not exist; a dry run that fails leaves no plan"))
	}
	if err != nil {
		return nil, err
	}
	var f File
	if err := files.DecodeJSON([]byte(text), &f.header); err != nil {
		return nil, refuse(err)
	}
	if f.Kind != kind {
		return nil, refuse(errors.New("is not a plan that hcpkit has saved"))
	}
	if err := stored.Readable(name+": "+files.Display(path), f.Format); err != nil {
		return nil, err
	}
	if err := json.Unmarshal([]byte(text), &f); err != nil {
		return nil, refuse(fmt.Errorf("is damaged or was edited: %w", err))
	}
	if sum, err := f.sum(); err != nil || sum != f.Checksum {
		return nil, refuse(errors.New("is damaged or was edited: its checksum does not match"))
	}
	return &f, nil
}

// Holds reports whether the file at path is a plan, or what is left of one.
func Holds(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	text, _ := files.ReadLongText(settings.Plan.Name, path, MaxSize) // What cannot be read is not known to be a plan.
	return strings.HasPrefix(strings.TrimSpace(text), "{") && strings.Contains(text, `"`+kind+`"`)
}

// vacant reports that nothing lies at path, or only an empty file such as mktemp makes.
func vacant(path string) bool {
	info, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular() && info.Size() == 0
}

// Discard deletes an earlier plan, so that a dry run which fails leaves none to be applied. It refuses any other file.
func Discard(path string) error {
	name := settings.PlanOut.Name
	if vacant(path) {
		return nil
	}
	if !Holds(path) {
		return fault.New("%s: %s is not a plan, so it is not replaced", name, files.Display(path)).
			Fix("Name a new file in a folder that you can write to, such as %s=plan.json.", name)
	}
	if err := files.Remove(path); err != nil {
		return fault.New("%s: the earlier plan cannot be deleted: %w", name, err).Fix("Delete it yourself, or name another file.")
	}
	return nil
}
