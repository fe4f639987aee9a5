package operator

import (
	"context"
	"log/slog"
	"net/netip"
	"strings"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"hcpkit/tools/sandbox/internal/kubeapi"
	"hcpkit/tools/sandbox/internal/stage"
)

// guest is a hosted cluster's real API server. A nil guest is a cluster without one.
type guest struct {
	stop   context.CancelFunc
	signer kubeapi.Signer
	// started is closed when the latest start or restart has ended. Until then cluster and err
	// belong to it.
	started chan struct{}
	cluster *stage.Cluster
	err     error
	synced  string
}

func (g *guest) settled() bool {
	select {
	case <-g.started:
		return true
	default:
		return false
	}
}

func (g *guest) serving() bool { return g == nil || g.settled() && g.err == nil }

func (p *pass) guestError() error {
	if p.guest != nil && p.guest.settled() {
		return p.guest.err
	}
	return nil
}

// runGuest starts the API server if there is room, and restarts it when the keys change. It
// returns false during a restart, so the control plane shows a new key only once tokens bear it.
func (p *pass) runGuest(in inputs) bool {
	g := p.guest
	if g == nil {
		if p.handedOut || !p.takeSlot() {
			return true
		}
		g = &guest{stop: func() {}}
		p.guest = g
	}
	if g.started == nil || g.settled() && (g.err != nil || g.signer != in.signer || g.cluster.Err() != nil) {
		p.startGuest(g, in.signer)
	}
	if g.settled() {
		return g.err == nil
	}
	p.lookAgain(busyInterval)
	return !p.handedOut
}

func (p *pass) startGuest(g *guest, signer kubeapi.Signer) {
	retrying := g.err != nil
	name := p.namespace
	started := make(chan struct{})
	g.signer, g.started = signer, started
	ctx, cancel := p.lifetime()
	earlier := g.stop
	g.stop = func() {
		cancel()
		earlier()
	}
	go func() {
		defer close(started)
		if retrying {
			time.Sleep(retryInterval)
		}
		if g.cluster == nil {
			g.cluster, g.err = p.StartHosted(ctx, name, signer)
		} else {
			g.err = g.cluster.Restart(ctx, signer)
		}
		if g.err != nil {
			slog.Error("a hosted API server did not start", "cluster", name, "error", g.err)
		}
	}()
}

func (sim *simulator) takeSlot() bool {
	sim.mu.Lock()
	defer sim.mu.Unlock()
	if sim.servers >= sim.HostedServers {
		return false
	}
	sim.servers++
	return true
}

func (sim *simulator) stopGuest(m *clusterState) {
	if m.apiProxy != nil {
		m.apiProxy.close()
		m.apiProxy = nil
	}
	if m.guest == nil {
		return
	}
	m.guest.stop()
	<-m.guest.started
	if m.guest.cluster != nil {
		m.guest.cluster.Stop()
	}
	m.guest = nil
	sim.mu.Lock()
	defer sim.mu.Unlock()
	sim.servers--
}

// access returns the address and administrator's kubeconfig of a cluster that is serving.
func (p *pass) access() (endpoint hyperv1.APIEndpoint, kubeconfig []byte, err error) {
	url := p.noServerURL
	if p.guest != nil {
		url, kubeconfig = p.guest.cluster.URL, p.guest.cluster.Kubeconfig
	} else {
		kubeconfig, err = kubeapi.Kubeconfig(p.namespace, url, p.CA, &clientcmdapi.AuthInfo{Token: "none"})
		if err != nil {
			return endpoint, nil, err
		}
	}
	p.handedOut = true
	address, err := netip.ParseAddrPort(strings.TrimPrefix(url, "https://"))
	return hyperv1.APIEndpoint{Host: address.Addr().String(), Port: int32(address.Port())}, kubeconfig, err
}
