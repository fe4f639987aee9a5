package flow

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/kube"
)

func render(ctx context.Context, r *Run) error {
	s, m := r.Session, r.Members[0]
	if err := s.Look(ctx, gate.Job{Checks: r.BaseChecks(settings.ParentDNSZone.Setting, settings.ReleaseImage.Setting), Steps: r.CloudSteps()}); err != nil {
		return err
	}
	manifests, err := hosted.Build(m.Cluster, m.Cloud)
	if err != nil {
		return err
	}
	namespace, err := kube.Manifest(&corev1.Namespace{ObjectMeta: kube.Meta("", m.Namespace)})
	if err != nil {
		return err
	}
	objects := append([]client.Object{namespace}, manifests.Objects()...)
	text, err := kube.YAML(objects...)
	if err != nil {
		return err
	}
	if shell.HasVar(text) {
		s.Report.Fault(fault.Warn("some cloud resources do not exist yet, so their IDs are stand-ins").
			Fix("Run `%s` before you apply this output.", fault.Task(r.platform+":all")))
	}
	if !s.Report.JSON {
		s.Report.Raw(hosted.StandIns(text))
		return nil
	}
	for _, obj := range objects {
		line, err := json.Marshal(obj)
		if err != nil {
			return err
		}
		s.Report.Raw(hosted.StandIns(string(line)) + "\n")
	}
	return nil
}
