# shellcheck shell=sh
# shellcheck disable=SC2089,SC2090 # Go itself reads the quotes in GOFLAGS.
# Sets the compiler up for a quick build. The helpers, the tests and the sandbox's Kubernetes all read this file, so
# they share what they compile. A release is built without it, fully optimised.
#
# No package that Task imports may be named here: go tool builds those with the usual flags, and they would be
# compiled twice. That also keeps the standard library, and so cryptography, optimised.

# These are large, and wait for the network far longer than they compute.
large='hcpkit k8s.io sigs.k8s.io/controller-runtime sigs.k8s.io/kustomize go.etcd.io/etcd
  github.com/Azure github.com/AzureAD github.com/aws github.com/apache github.com/goccy
  github.com/openshift github.com/operator-framework github.com/prometheus go.opentelemetry.io
  github.com/containerd github.com/opencontainers github.com/olekukonko
  github.com/google/cadvisor github.com/google/gnostic-models github.com/google/go-containerregistry'

# These decode and check every object, so they stay optimised, and only lose their debugging data.
busy='k8s.io/apimachinery k8s.io/apiextensions-apiserver k8s.io/kube-openapi
  sigs.k8s.io/structured-merge-diff github.com/google/cel-go google.golang.org'

# With kustomize's support for Go plugins, which hcpkit never loads, the linker could drop no unused method.
GOFLAGS="-tags=kustomize_disable_go_plugin_support $(go env GOFLAGS)"

# Whoever gives compiler flags of their own, as for a debugger, keeps them.
case $GOFLAGS in
  *-gcflags*) ;;
  *)
    for packages in $large; do
      GOFLAGS="$GOFLAGS '-gcflags=$packages/...=-N -l -dwarf=false'"
    done
    # Of two patterns that match a package, the later one counts.
    for packages in $busy; do
      GOFLAGS="$GOFLAGS -gcflags=$packages/...=-dwarf=false"
    done
    ;;
esac
export GOFLAGS

# The compiler is a fifth quicker if it collects garbage less often.
export GOGC="${GOGC:-400}" GOMEMLIMIT="${GOMEMLIMIT:-4GiB}"
