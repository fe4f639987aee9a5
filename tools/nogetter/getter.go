// Package getter takes the place of HashiCorp's go-getter in the Task that go tool builds.
//
// Task uses go-getter only to include a Taskfile from a git repository, which hcpkit never does.
// Yet it brings the SDKs of Google Cloud and S3, which more than double the time to build Task.
package getter

import (
	"context"
	"errors"
)

// ClientMode and ClientModeDir are here because Task names them.
type ClientMode uint

// ClientModeDir asks for a whole folder.
const ClientModeDir ClientMode = 0

// Client has the fields that Task sets.
type Client struct {
	Ctx      context.Context
	Src, Dst string
	Mode     ClientMode
}

// Get refuses every download.
func (*Client) Get() error {
	return errors.New("hcpkit's `go tool task` cannot include a Taskfile from git. " +
		"Install Task from https://taskfile.dev, and run that")
}
