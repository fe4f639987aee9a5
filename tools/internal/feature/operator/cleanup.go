package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/phrase"
	"hcpkit/tools/internal/kube"
)

// removal is what an uninstall deletes, in order, and what it keeps.
type removal struct {
	doomed []kube.Ref
	kept   []string
	// keptCRDs are ours. They are labelled so, because the record that proves it is about to go.
	keptCRDs []kube.Ref
	// borrowedRights says that the installer overwrote the ExternalDNS Operator's SharedRights.
	borrowedRights bool
}

// CleanupJob removes the operator that hcpkit installed, before the steps in ExternalDNS.Needs. Run it with Session.Remove.
func (o *Operator) CleanupJob() gate.Job {
	var plan removal
	step := &graph.Step{
		Name: OperatorStep, Title: o.title(), Needs: o.needs(),
		Look: func(ctx context.Context) (state graph.State, err error) {
			in, err := o.find(ctx)
			if err != nil {
				return state, err
			}
			if in.foreign() {
				return graph.State{Exists: true, Foreign: true}, nil
			}
			if plan, err = o.planRemoval(ctx, in.record); err != nil {
				return state, err
			}
			left, err := o.leftovers(ctx)
			return graph.State{Exists: len(plan.doomed)+len(left) > 0}, err
		},
		BeforeRemove: func(context.Context) (notes []string, _ error) {
			for _, ref := range plan.doomed {
				notes = append(notes, kube.Title(ref.Object()))
			}
			return append(notes, plan.kept...), nil
		},
		Remove: func(ctx context.Context) error { return o.Exclusively(ctx, o.uninstall) },
		ExplainRemove: func() (lines []string) {
			for _, ref := range plan.doomed {
				lines = append(lines, kube.OC(ref.Object(), "delete", "--ignore-not-found"))
			}
			return lines
		},
	}
	checks := append(o.adminChecks(settings.Uses{Arguments: []*settings.Setting{settings.DeleteCRDs.Setting}}), o.noClustersCheck())
	return gate.Job{Checks: checks, Steps: graph.For("", Phase, step)}
}

func (o *Operator) noClustersCheck() check.Check {
	return o.check("mgmt/hosted-clusters", func(ctx context.Context) (string, error) {
		return "there is no HostedCluster, so the operator can be removed", o.refuseWhileHosting(ctx)
	})
}

func (o *Operator) refuseWhileHosting(ctx context.Context) error {
	clusters, err := o.hostedClusters(ctx)
	if len(clusters) == 0 {
		return err
	}
	names := make([]string, len(clusters))
	for i := range clusters {
		names[i] = clusters[i].Namespace + "/" + clusters[i].Name
	}
	return fault.New("the operator still runs HostedCluster %s; without it they could not be deleted, and their cloud resources would stay", phrase.Some(names)).
		Fix("Delete each first: %s", tasks.Teardown.With(settings.ClusterName.Name+"="+clusters[0].Name, settings.ClusterNamespace.Name+"="+clusters[0].Namespace))
}

// operatorPolicies are made by the running operator, each with a binding of its name. No install renders them.
var operatorPolicies = []string{"hypershift.openshift.io-deprecation-policy", "hostedcluster-block-key-rotation-during-reencryption"}

// candidates are the recorded objects, and what hcpkit and the running operator added. The record and namespace are not among them.
func (o *Operator) candidates(r *record) []kube.Ref {
	rbac := rbacv1.SchemeGroupVersion.String()
	refs := slices.DeleteFunc(slices.Clone(r.Objects), func(ref kube.Ref) bool { return ref == o.namespaceRef() })
	slices.Reverse(refs)
	// The Deployments go first, so that nothing writes while the rest goes.
	slices.SortStableFunc(refs, func(a, b kube.Ref) int {
		rank := map[string]int{"Deployment": -1}
		return rank[a.Kind] - rank[b.Kind]
	})
	admission := admissionv1.SchemeGroupVersion.String()
	for _, name := range operatorPolicies {
		refs = append(refs,
			kube.Ref{APIVersion: admission, Kind: "ValidatingAdmissionPolicyBinding", Name: name},
			kube.Ref{APIVersion: admission, Kind: "ValidatingAdmissionPolicy", Name: name})
	}
	return append(refs,
		kube.Ref{APIVersion: rbac, Kind: "ClusterRole", Name: "hypershift-cluster-api"},
		kube.Ref{APIVersion: "coordination.k8s.io/v1", Kind: "Lease", Namespace: o.namespace, Name: "hypershift-operator-leader-elect"},
		kube.Ref{APIVersion: rbac, Kind: "ClusterRoleBinding", Name: HyperShiftRights},
		kube.Ref{APIVersion: rbac, Kind: "ClusterRole", Name: HyperShiftRights},
		kube.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: o.namespace, Name: versionsMap},
		kube.Ref{APIVersion: "v1", Kind: "Secret", Namespace: o.namespace, Name: "manager-serving-cert"},
	)
}

func (o *Operator) namespaceRef() kube.Ref {
	return kube.Ref{APIVersion: "v1", Kind: "Namespace", Name: o.namespace}
}

// planRemoval without a record finds only the CRDs that an earlier cleanup kept.
func (o *Operator) planRemoval(ctx context.Context, r *record) (plan removal, err error) {
	if r == nil {
		var elsewhere graph.State
		if err := o.lookElsewhere(ctx, &elsewhere); err != nil || elsewhere.Conflict != nil {
			return plan, errors.Join(err, elsewhere.Conflict)
		}
		return plan, o.planCRDs(ctx, nil, &plan)
	}
	var shared rbacv1.ClusterRoleBinding
	sharedFound, err := o.client.Find(ctx, "", SharedRights, &shared)
	if err != nil {
		return plan, err
	}
	for _, ref := range o.candidates(r) {
		live := ref.Object()
		found, err := o.client.Find(ctx, ref.Namespace, ref.Name, live)
		switch title := kube.Title(ref.Object()); {
		case err != nil:
			return plan, fmt.Errorf("%s: %w", title, err)
		case !found:
		case ref.Name == SharedRights && ref.Namespace == "" && sharedFound && !BindsHyperShift(&shared):
			plan.kept = append(plan.kept, "keeps "+title+": the ExternalDNS Operator uses it")
		case r.predates(live):
			plan.borrowedRights = plan.borrowedRights || ref.Name == SharedRights && ref.Namespace == ""
			plan.kept = append(plan.kept, "keeps "+title+": it was there before hcpkit's install")
		default:
			plan.doomed = append(plan.doomed, ref)
		}
	}
	if err := o.planCRDs(ctx, r, &plan); err != nil {
		return plan, err
	}
	// The record goes last, so that an interrupted cleanup can go on.
	namespace := o.namespaceRef().Object()
	if _, err := o.client.Find(ctx, "", o.namespace, namespace); err != nil {
		return plan, err
	}
	if kube.Owned(namespace) {
		plan.doomed = append(plan.doomed, o.namespaceRef())
	} else {
		plan.doomed = append(plan.doomed, kube.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: o.namespace, Name: recordName})
		plan.kept = append(plan.kept, "keeps Namespace "+o.namespace+": hcpkit did not create it")
	}
	return plan, nil
}

func (r *record) predates(object metav1.Object) bool {
	return !kube.Owned(object) && (r == nil || object.GetCreationTimestamp().Time.Before(r.Since))
}

func (o *Operator) uninstall(ctx context.Context) error {
	in, err := o.find(ctx)
	if err != nil {
		return err
	}
	if in.foreign() {
		return o.notOurs("remove")
	}
	// A cluster may have come while the question waited for its answer.
	if err := o.refuseWhileHosting(ctx); err != nil {
		return err
	}
	plan, err := o.planRemoval(ctx, in.record)
	if err != nil {
		return err
	}
	if in.record != nil {
		in.record.Stage = removing
		if err := o.writeRecord(ctx, *in.record); err != nil {
			return err
		}
	}
	for _, ref := range plan.keptCRDs {
		crd := ref.Object()
		if err := o.client.Change(ctx, crd, func() { kube.AddLabels(crd, map[string]string{kube.OwnerLabel: kube.Owner}) }); err != nil {
			return fmt.Errorf("label CRD %s: %w", ref.Name, err)
		}
	}
	if plan.borrowedRights {
		if err := ReturnExternalDNSRights(ctx, o.client, OperandRights); err != nil {
			return err
		}
	}
	return o.client.DiscardAll(ctx, plan.doomed)
}
