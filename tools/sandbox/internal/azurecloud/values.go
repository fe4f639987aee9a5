package azurecloud

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/google/uuid"
)

// fields is a JSON object whose members are kept as they were encoded.
type fields map[string]json.RawMessage

func (f fields) set(name string, value any) { f[name] = toJSON(value) }

// toJSON encodes values of this package's and the SDK's types, which cannot fail.
func toJSON(value any) json.RawMessage {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("encode %T: %v", value, err))
	}
	return encoded
}

func fromJSON(content []byte, into any) *refusal {
	if err := json.Unmarshal(content, into); err != nil {
		return badRequest("InvalidRequestContent", "The request content was invalid and could not be deserialized: %v.", err)
	}
	return nil
}

func decodeStrictly(r io.Reader, into any) error {
	decoder := json.NewDecoder(r)
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// value reads one of the SDK's optional fields.
func value[T any](pointer *T) T {
	if pointer == nil {
		pointer = new(T)
	}
	return *pointer
}

func mapped[From, To any](from []From, convert func(From) To) []To {
	to := make([]To, len(from))
	for i, item := range from {
		to[i] = convert(item)
	}
	return to
}

func pointers[T any](values []T) []*T { return mapped(values, func(v T) *T { return &v }) }

func containsFold(list []string, wanted string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return strings.EqualFold(item, wanted) })
}

func withoutFold(list []string, unwanted string) []string {
	return slices.DeleteFunc(list, func(item string) bool { return strings.EqualFold(item, unwanted) })
}

func randomBytes(count int) []byte {
	random := make([]byte, count)
	_, _ = rand.Read(random) // documented never to fail
	return random
}

func derivedGUID(parts ...string) uuid.UUID {
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte(strings.ToLower(strings.Join(parts, "\n"))))
}

func isGUID(text string) bool { return len(text) == 36 && uuid.Validate(text) == nil }
