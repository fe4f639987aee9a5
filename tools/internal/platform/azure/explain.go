package azure

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"hcpkit/tools/internal/engine/shell"
)

// plainTag matches what az takes as it is. However it is quoted, az reads name=@text
// as a file, -name=text as an option, and in newer commands null and 'text' as its own syntax.
var plainTag = regexp.MustCompile(`^[\pL\pN_][^=]*=([\pL\pN_]|$)`)

// az gives the commands that create the resource with its tags, and none for one that is not ours.
func (r *resource[T]) az(args ...string) []string {
	if !r.ours() || r.own == brought {
		return nil
	}
	return azWithTags(r.id, r.cloud.tagsFor(r.own), args...)
}

// azWithTags gives the az command that creates the resource id, and one more if some tags need it.
func azWithTags(id string, all tags, args ...string) []string {
	plain, awkward := maps.Clone(all), tags{}
	maps.DeleteFunc(plain, func(name string, text *string) bool {
		if !plainTag.MatchString(name+"="+*text) || *text == "null" {
			awkward[name] = text
		}
		return awkward[name] != nil
	})
	commands := []string{shell.Cmd(slices.Concat([]string{"az"}, args, []string{"--tags"}, plain.words(), []string{"--output", "none"})...)}
	if len(awkward) == 0 {
		return commands
	}
	body := must(json.Marshal(armresources.TagsPatchResource{Operation: new(armresources.TagsPatchOperationMerge), Properties: &armresources.Tags{Tags: awkward}}))
	return append(commands, shell.Comment("--tags would misread these."),
		shell.Cmd("az", "rest", "--method", "patch", "--url", id+"/providers/Microsoft.Resources/tags/default?api-version=2021-04-01",
			"--body", strings.ReplaceAll(string(body), "=@", `=\u0040`), "--output", "none"))
}
