package programs

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBuiltProgramsReportThePinnedVersion(t *testing.T) {
	module, err := os.ReadFile("../../kubebuild/go.mod")
	require.NoError(t, err)
	require.Contains(t, string(module), "k8s.io/kubernetes "+builtVersion+"\n")
}
