package azurecloud

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

const (
	skipToken = "$skiptoken"
	// A list's first page is tiny, so that every client must page. Later pages grow, so that
	// long lists stay cheap.
	firstPageSize = 2
	pageGrowth    = 8
	maxPageSize   = 1000
	// publicPageSize is what Azure documents for a list of DNS zones, of which the hypershift CLI reads one page.
	publicPageSize = 100
)

type page[T any] struct {
	Value    []T    `json:"value"`
	NextLink string `json:"nextLink,omitempty"`
}

// paged answers with the page that the request asks for. A page starts after a key rather than at
// an offset, so nothing is skipped when the list shrinks meanwhile.
func paged[T, View any](r *call, items []T, key func(T) string, view func(T) View) (reply, *refusal) {
	size, after := firstPageSize, ""
	if r.Host == PublicARMHost {
		size = publicPageSize
	}
	if token := r.query.Get(skipToken); token != "" {
		var text string
		var err error
		text, after, _ = strings.Cut(token, ":")
		size, err = strconv.Atoi(text)
		if err != nil || size < 1 || size > maxPageSize {
			return reply{}, badRequest("InvalidSkipToken", "The skip token '%s' is not valid.", token)
		}
	}
	items = slices.DeleteFunc(slices.Clone(items), func(item T) bool { return key(item) <= after })
	slices.SortFunc(items, func(a, b T) int { return strings.Compare(key(a), key(b)) })
	result := page[View]{Value: mapped(items[:min(size, len(items))], view)}
	if len(items) > size {
		query := maps.Clone(r.query)
		query.Set(skipToken, strconv.Itoa(min(size*pageGrowth, maxPageSize))+":"+key(items[size-1]))
		result.NextLink = "https://" + r.Host + r.URL.EscapedPath() + "?" + strings.ReplaceAll(query.Encode(), "+", "%20")
	}
	return ok(result)
}

func (c *Cloud) pagedResources(r *call, resources []*resource) (reply, *refusal) {
	return paged(r, resources, func(item *resource) string { return item.key }, func(item *resource) envelope {
		shown := c.render(item)
		if item.kind.typ == typeContainer {
			return asListed(shown)
		}
		return shown
	})
}
