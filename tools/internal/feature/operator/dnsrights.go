package operator

import (
	"context"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/kube"
)

// HyperShift's installer and the ExternalDNS Operator both claim the ClusterRole and
// ClusterRoleBinding named SharedRights. Each also gets its rights under a name of its own.
const (
	SharedRights     = "external-dns"
	HyperShiftRights = "hcpkit-external-dns-hypershift"
	OperandRights    = "hcpkit-external-dns-operands"
)

// BindsHyperShift tells HyperShift's binding, to one service account, from the ExternalDNS Operator's, to groups.
func BindsHyperShift(binding *rbacv1.ClusterRoleBinding) bool {
	return slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool {
		return s.Kind == rbacv1.ServiceAccountKind && s.Name == ExternalDNSDeployment
	})
}

// KeepExternalDNSRights copies SharedRights to its present holder's own name. Called before and
// after an install that claims it, it leaves both sides working whoever writes or deletes it later.
func KeepExternalDNSRights(ctx context.Context, c *kube.Client) error {
	var role rbacv1.ClusterRole
	var binding rbacv1.ClusterRoleBinding
	if found, err := c.Find(ctx, "", SharedRights, &binding); !found {
		return err
	}
	if found, err := c.Find(ctx, "", SharedRights, &role); !found {
		return err
	}
	name := OperandRights
	if BindsHyperShift(&binding) {
		name = HyperShiftRights
	}
	// A killed install may have replaced the role and not yet the binding, so a copy only ever grows.
	var kept rbacv1.ClusterRole
	if _, err := c.Find(ctx, "", name, &kept); err != nil {
		return err
	}
	for _, rule := range role.Rules {
		if !slices.ContainsFunc(kept.Rules, func(r rbacv1.PolicyRule) bool { return r.String() == rule.String() }) {
			kept.Rules = append(kept.Rules, rule)
		}
	}
	if err := c.ApplyObject(ctx, &rbacv1.ClusterRole{ObjectMeta: kube.Meta("", name), Rules: kept.Rules}); err != nil {
		return err
	}
	return c.ApplyObject(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: kube.Meta("", name), Subjects: binding.Subjects,
		RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name},
	})
}

// ReturnExternalDNSRights gives SharedRights back to the side whose copy has that name, if there
// is one. An uninstall that leaves it would otherwise leave rights for accounts that are gone.
func ReturnExternalDNSRights(ctx context.Context, c *kube.Client, name string) error {
	var role, keptRole rbacv1.ClusterRole
	var binding, keptBinding rbacv1.ClusterRoleBinding
	names := map[client.Object]string{&role: SharedRights, &binding: SharedRights, &keptRole: name, &keptBinding: name}
	for object, name := range names {
		if found, err := c.Find(ctx, "", name, object); !found {
			return err
		}
	}
	if err := c.Change(ctx, &role, func() { role.Rules = keptRole.Rules }); err != nil {
		return err
	}
	return c.Change(ctx, &binding, func() { binding.Subjects = keptBinding.Subjects })
}

// refuseRivalDNS protects a third claimant of SharedRights, such as external-dns's own Helm chart.
func (o *Operator) refuseRivalDNS(ctx context.Context, dns *ExternalDNS) error {
	if dns == nil {
		return nil
	}
	var binding rbacv1.ClusterRoleBinding
	_, err := o.client.Find(ctx, "", SharedRights, &binding)
	for _, subject := range binding.Subjects {
		if subject.Kind == rbacv1.ServiceAccountKind && subject.Namespace != o.namespace {
			return fault.New("ClusterRoleBinding %s serves service account %s/%s, and the installer would overwrite it",
				SharedRights, subject.Namespace, subject.Name).
				Fix("Give that external-dns's ClusterRole and ClusterRoleBinding another name.")
		}
	}
	return err
}
