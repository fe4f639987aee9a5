// Package keyrotation replaces a cluster's service account signing key without voiding a token, and later retires the old one.
//
// A rotation publishes the new key, has the cloud accept it, and only then signs with it. It may be interrupted anywhere.
// The cluster's Secret holds the new key from before it is published, so the next run may be on any machine.
package keyrotation

import (
	"context"
	"crypto/rsa"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/day2"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/issuer"
	"hcpkit/tools/internal/ui/cli"
)

// CloudCommands are the tasks that change the signing key, and with it the issuer.
func CloudCommands(p platform.Platform) cli.Commands {
	return cli.Commands{
		tasks.Day2RotateSigningKey: day2.CloudCommand(p, rotate),
		tasks.Day2RetireSigningKey: day2.CloudCommand(p, retire),
	}
}

// run is a task on one cluster's keys.
type run struct {
	*day2.Run
	// initial are the keys as the task found them. Steps use keysAt, which knows of the changes before them.
	initial keys
	issuer  issuer.Issuer
	// prove has the cloud accept tokens that are signed with a key.
	prove func(context.Context, *rsa.PrivateKey) error
}

// open reads the signing Secret, and looks at the cloud for the issuer.
func open(ctx context.Context, r *day2.Run) (*run, error) {
	if signingSecretName(r.Existing) == "" {
		return nil, fault.New("cluster %s has no spec.serviceAccountSigningKey, so the operator keeps its key", r.Name)
	}
	initial, err := readKeys(ctx, r.Cluster)
	if err != nil {
		return nil, err
	}
	account, cloud, err := r.Connect(ctx)
	if err != nil {
		return nil, err
	}
	b := graph.NewBuilder().For(r.Name)
	foundation := cloud.Add(b, r.Keys.Add(b))
	err = r.Session.Look(ctx, gate.Job{
		Checks: []check.Check{account.SignIn(), hosted.FolderCheck(r.Cluster)},
		Steps:  b,
		Select: graph.OneOf(foundation.Ready()...),
	})
	if err != nil {
		return nil, err
	}
	found := foundation.Issuer(ctx)
	if used := r.Existing.Spec.IssuerURL; found.URL != used {
		return nil, fault.New("the settings lead to the issuer %q, but cluster %s uses %s", found.URL, r.Name, used).
			Fix("Use the settings that the cluster was created with; `%s` shows what differs.", tasks.Doctor)
	}
	return &run{Run: r, initial: initial, issuer: found, prove: foundation.Prove}, nil
}

func signingSecretName(hc *hyperv1.HostedCluster) string {
	if hc.Spec.ServiceAccountSigningKey == nil {
		return ""
	}
	return hc.Spec.ServiceAccountSigningKey.Name
}
