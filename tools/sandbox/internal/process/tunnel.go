package process

import (
	"context"
	"io"
	"net"
)

// Forward joins each connection to the address that target gives, until ctx ends. An empty address refuses it.
func Forward(ctx context.Context, listener net.Listener, target func() string) {
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for {
		outer, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer outer.Close()
			if inner, err := new(net.Dialer).DialContext(ctx, "tcp", target()); err == nil {
				Join(outer, inner)
			}
		}()
	}
}

// Join copies both ways. Either side's end, clean or not, ends both.
func Join(a, b net.Conn) {
	go func() {
		_, _ = io.Copy(b, a)
		_ = b.Close()
	}()
	_, _ = io.Copy(a, b)
	_ = a.Close()
}
