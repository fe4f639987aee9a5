package azurecloud

import (
	"net/http"
	"time"
)

func groupKind() *kind {
	return &kind{
		typ: typeGroup, place: regional, slowDelete: true,
		name: names(`[-\pL\pN_().]*[-\pL\pN_()]`, 1, 90, "InvalidResourceGroup"),
		check: func(w *write) *refusal {
			w.Properties = nil
			w.settles = time.Now().Add(w.cloud.knobs.GroupLag)
			return nil
		},
	}
}

// emptyGroup deletes all that can be deleted, in whatever order works, and reports the rest.
func (c *Cloud) emptyGroup(group *resource) *refusal {
	for {
		before := len(group.children)
		var blocked []*refusal
		for _, r := range group.childrenOf("") {
			if refused := r.checkUnused(); refused != nil {
				blocked = append(blocked, refused)
			} else if r.Type != typeAssignment {
				c.remove(r)
			}
		}
		if len(blocked) == 0 {
			return nil
		}
		if len(group.children) == before {
			refused := refuse(http.StatusConflict, "ResourceGroupDeletionBlocked",
				"Deletion of resource group '%s' failed as some resources could not be deleted. "+
					"The provisioning state of the resource group will be rolled back.",
				group.Name)
			refused.Details = blocked
			return refused
		}
	}
}
