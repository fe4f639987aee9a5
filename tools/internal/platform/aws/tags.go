package aws

import (
	"maps"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
)

// tagSet holds tags by their keys.
type tagSet = map[string]string

// tagMap reads any service's own type of tag.
func tagMap[T any](tags []T, pair func(T) (key, value *string)) tagSet {
	byKey := make(tagSet, len(tags))
	for _, tag := range tags {
		key, value := pair(tag)
		byKey[sdk.ToString(key)] = sdk.ToString(value)
	}
	return byKey
}

// tagList writes any service's own type of tag.
func tagList[T any](tags tagSet, tag func(key, value *string) T) (list []T) {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, tag(&key, new(tags[key])))
	}
	return list
}
