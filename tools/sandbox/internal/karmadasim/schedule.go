package karmadasim

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/kubeapi"
)

type selector struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

// placement is the part of Karmada's that is simulated: members by name, and equal weights.
type placement struct {
	ClusterAffinity struct {
		ClusterNames []string `json:"clusterNames,omitempty"`
	} `json:"clusterAffinity,omitzero"`
	ReplicaScheduling struct {
		Type string `json:"replicaSchedulingType,omitempty"`
	} `json:"replicaScheduling,omitzero"`
}

type target struct {
	Name     string `json:"name"`
	Replicas int64  `json:"replicas,omitempty"`
}

type bindingSpec struct {
	Resource  selector  `json:"resource"`
	Replicas  int64     `json:"replicas,omitempty"`
	Placement placement `json:"placement"`
	Clusters  []target  `json:"clusters,omitempty"`
}

type delivery struct {
	ClusterName    string `json:"clusterName"`
	Applied        bool   `json:"applied,omitempty"`
	AppliedMessage string `json:"appliedMessage,omitempty"`
}

type bindingStatus struct {
	conditions
	SchedulerObservedGeneration int64      `json:"schedulerObservedGeneration"`
	AggregatedStatus            []delivery `json:"aggregatedStatus,omitempty"`
}

type (
	binding = resource[bindingSpec, bindingStatus]
	policy  = resource[struct {
		ResourceSelectors []selector
		Placement         placement
	}, struct{}]
)

// round is one pass over the policies. It removes from works and bindings what is still wanted, and the rest is deleted.
type round struct {
	*controllers
	wanted   map[string]bool
	members  []cluster
	works    map[client.ObjectKey]*work
	bindings map[client.ObjectKey]*binding
}

func index[Spec, Status any](items []resource[Spec, Status]) map[client.ObjectKey]*resource[Spec, Status] {
	byKey := map[client.ObjectKey]*resource[Spec, Status]{}
	for i, item := range items {
		byKey[client.ObjectKey{Namespace: item.Namespace, Name: item.Name}] = &items[i]
	}
	return byKey
}

func (c *controllers) schedule(ctx context.Context, clusters []cluster) error {
	policies, policiesErr := list[policy](ctx, c, policyKind)
	works, worksErr := list[work](ctx, c, workKind)
	bindings, bindingsErr := list[binding](ctx, c, bindingKind)
	var namespaces corev1.NamespaceList
	if err := errors.Join(policiesErr, worksErr, bindingsErr, c.List(ctx, &namespaces)); err != nil {
		return err
	}
	members := slices.DeleteFunc(clusters, func(cl cluster) bool { return cl.DeletionTimestamp != nil || len(cl.Finalizers) == 0 })
	r := round{controllers: c, wanted: map[string]bool{}, members: members, works: index(works), bindings: index(bindings)}
	errs := []error{r.sendNamespaces(ctx, namespaces.Items)}
	for _, p := range policies {
		for _, s := range p.Spec.ResourceSelectors {
			errs = append(errs, r.bind(ctx, p.Namespace, s, p.Spec.Placement))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	maps.DeleteFunc(c.sent, func(id, _ string) bool { return !r.wanted[id] })
	for _, w := range r.works {
		// A leaving member's Works go with its namespace.
		if slices.ContainsFunc(r.members, func(cl cluster) bool { return namespacePrefix+cl.Name == w.Namespace }) {
			errs = append(errs, w.send(func(o client.Object) error { return c.Delete(ctx, o) }))
		}
	}
	for _, b := range r.bindings {
		errs = append(errs, b.send(func(o client.Object) error { return c.Delete(ctx, o) }))
	}
	return errors.Join(errs...)
}

// sendNamespaces gives every member every namespace that is not reserved.
func (r round) sendNamespaces(ctx context.Context, namespaces []corev1.Namespace) (err error) {
	for _, ns := range namespaces {
		if ns.Name == "default" || strings.HasPrefix(ns.Name, "kube-") || strings.HasPrefix(ns.Name, "karmada-") {
			continue
		}
		manifest := kubeapi.Untyped(corev1.SchemeGroupVersion.WithKind("Namespace"), "", ns.Name)
		for _, member := range r.members {
			_, sendErr := r.send(ctx, &member, manifest)
			err = errors.Join(err, sendErr)
		}
	}
	return err
}

func (r round) bind(ctx context.Context, namespace string, s selector, p placement) error {
	template := &unstructured.Unstructured{}
	template.SetAPIVersion(s.APIVersion)
	template.SetKind(s.Kind)
	if err := r.Get(ctx, client.ObjectKey{Namespace: namespace, Name: s.Name}, template); err != nil {
		return client.IgnoreNotFound(err)
	}
	key := client.ObjectKey{Namespace: namespace, Name: strings.ToLower(s.Name + "-" + s.Kind)}
	b := r.bindings[key]
	delete(r.bindings, key)
	verb := func(o client.Object) error { return r.Update(ctx, o) }
	if b == nil {
		b = &binding{TypeMeta: typeOf(bindingKind), ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
		verb = func(o client.Object) error { return r.Create(ctx, o) }
	}
	replicas, scalable, _ := unstructured.NestedInt64(template.Object, "spec", "replicas")
	spec := bindingSpec{s, replicas, p, place(r.members, b.Spec.Clusters, p, replicas)}
	if mustJSON(spec) != mustJSON(b.Spec) {
		b.Spec = spec
		if err := b.send(verb); err != nil {
			return err
		}
	}
	scheduled := metav1.Condition{
		Type:    "Scheduled",
		Status:  metav1.ConditionTrue,
		Reason:  "Success",
		Message: "Binding has been scheduled successfully. (simulated)",
	}
	if len(spec.Clusters) == 0 {
		scheduled.Status = metav1.ConditionFalse
		scheduled.Reason = "NoClusterFit"
		scheduled.Message = "no cluster is available (simulated)"
	}
	status := bindingStatus{conditions: b.Status.with(scheduled), SchedulerObservedGeneration: b.Generation}
	for _, t := range spec.Clusters {
		manifest := template.DeepCopy()
		if scalable {
			if err := unstructured.SetNestedField(manifest.Object, t.Replicas, "spec", "replicas"); err != nil {
				return err
			}
		}
		d, err := r.send(ctx, &r.members[slices.IndexFunc(r.members, func(cl cluster) bool { return cl.Name == t.Name })], manifest)
		if err != nil {
			return err
		}
		status.AggregatedStatus = append(status.AggregatedStatus, d)
	}
	return b.setStatus(ctx, r, status)
}

// place passes over a member that is not Ready, unless it has the object already.
func place(members []cluster, before []target, p placement, replicas int64) (targets []target) {
	for _, member := range members {
		named := len(p.ClusterAffinity.ClusterNames) == 0 || slices.Contains(p.ClusterAffinity.ClusterNames, member.Name)
		if named && (isReady(&member) || slices.ContainsFunc(before, func(t target) bool { return t.Name == member.Name })) {
			targets = append(targets, target{member.Name, replicas})
		}
	}
	if p.ReplicaScheduling.Type != "Divided" || replicas == 0 {
		return targets
	}
	count := int64(len(targets))
	for i := range count {
		targets[i].Replicas = (replicas + count - 1 - i) / count
	}
	return slices.DeleteFunc(targets, func(t target) bool { return t.Replicas == 0 })
}

// send keeps the Work that carries an object to a member.
func (r round) send(ctx context.Context, member *cluster, template *unstructured.Unstructured) (delivery, error) {
	manifest := template.DeepCopy()
	delete(manifest.Object, "status")
	delete(manifest.Object, "metadata")
	manifest.SetNamespace(template.GetNamespace())
	manifest.SetName(template.GetName())
	manifest.SetAnnotations(template.GetAnnotations())
	labels := map[string]string{managedLabel: "true"}
	maps.Copy(labels, template.GetLabels())
	manifest.SetLabels(labels)
	if manifest.GetKind() == "Service" { // Each member allots its own addresses.
		unstructured.RemoveNestedField(manifest.Object, "spec", "clusterIP")
		unstructured.RemoveNestedField(manifest.Object, "spec", "clusterIPs")
	}
	var spec workSpec
	spec.Workload.Manifests = []*unstructured.Unstructured{manifest}

	name := strings.Trim(strings.ToLower(manifest.GetName()+"."+manifest.GetKind()+"."+manifest.GetNamespace()), ".")
	key := client.ObjectKey{Namespace: namespacePrefix + member.Name, Name: name}
	d := delivery{ClusterName: member.Name}
	w := r.works[key]
	delete(r.works, key)
	id := string(member.UID) + "/" + name
	r.wanted[id] = true
	write := func(verb func(client.Object) error) error {
		err := w.send(verb)
		if err == nil {
			r.sent[id] = mustJSON(spec)
		}
		return err
	}
	switch {
	case w == nil && r.sent[id] == mustJSON(spec):
		return d, nil
	case w == nil:
		w = &work{
			TypeMeta:   typeOf(workKind),
			ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Finalizers: []string{workFinalizer}},
			Spec:       spec,
		}
		return d, write(func(o client.Object) error { return r.Create(ctx, o) })
	case mustJSON(w.Spec) != mustJSON(spec):
		w.Spec = spec
		return d, write(func(o client.Object) error { return r.Update(ctx, o) })
	}
	d.Applied = applied(w)
	if meta.IsStatusConditionFalse(w.Status.Conditions, "Applied") {
		d.AppliedMessage = meta.FindStatusCondition(w.Status.Conditions, "Applied").Message
	}
	return d, nil
}
