// Package process runs programs that cannot outlive the one that started them.
package process

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// Process is a running program and whatever it starts.
type Process struct {
	cmd        *exec.Cmd
	guardInput io.Closer
	done       chan struct{}
	err        error
}

// Start runs cmd in a process group of its own, led by a shell that kills the group when its
// input closes. The kernel closes that input however this process ends, SIGKILL included.
func Start(cmd *exec.Cmd) (*Process, error) {
	guard := exec.CommandContext(context.Background(), "/bin/sh", "-c", "trap '' INT TERM HUP; echo; read -r _; kill -s KILL 0")
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	guardInput, err := guard.StdinPipe()
	if err != nil {
		return nil, err
	}
	guardOutput, err := guard.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := guard.Start(); err != nil {
		return nil, err
	}
	release := func() {
		_ = guardInput.Close()
		_ = guard.Wait() // It always ends by its own signal.
	}
	_, err = guardOutput.Read(make([]byte, 1))
	if err == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: guard.Process.Pid}
		err = cmd.Start()
	}
	if err != nil {
		release()
		return nil, fmt.Errorf("start %s: %w", cmd.Path, err)
	}
	p := &Process{cmd: cmd, guardInput: guardInput, done: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		release()
		close(p.done)
	}()
	return p, nil
}

// Stop kills the process group and waits for the program to end.
func (p *Process) Stop() {
	_ = p.guardInput.Close() // Closed already if the program has ended.
	<-p.done
}

// Done is closed once the program has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait returns how the program ended.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Signal sends sig to the whole process group, as a terminal does.
func (p *Process) Signal(sig syscall.Signal) error {
	select {
	case <-p.done:
		return os.ErrProcessDone
	default:
		return syscall.Kill(-p.cmd.SysProcAttr.Pgid, sig)
	}
}

// Output runs cmd to its end, as Start does. A failure holds the end of what it said.
func Output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	p, err := Start(cmd)
	if err == nil {
		err = p.Wait()
	}
	if err != nil {
		const shown = 3000
		err = fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, stderr.Bytes()[max(0, stderr.Len()-shown):])
	}
	return stdout.String(), err
}
