package hypershiftcli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"hcpkit/tools/sandbox/internal/stage"
)

// Offer puts a program in the folder of a sandbox that has the real CLI, with which users run it by hand.
func Offer(_ context.Context, s *stage.Stage) error {
	if s.Hypershift == "" {
		return nil
	}
	return s.Folder.WriteProgram(stage.RealCLIFile)
}

// RunLocal is that program. It runs the real CLI with the user's arguments, in the user's folder.
func RunLocal(ctx context.Context, folder stage.Folder, program string, args []string, out io.Writer) error {
	c, err := Open(folder, program)
	if err != nil {
		return err
	}
	defer c.Close()
	cmd := c.command(ctx, args...)
	cmd.Stdout, cmd.Stderr = out, os.Stderr
	if err := cmd.Run(); err != nil {
		return errors.Join(fmt.Errorf("hypershift: %w", err), c.strayed())
	}
	return c.strayed()
}
