package files

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// DecodeJSON is json.Unmarshal for content that holds secrets: its errors
// complete "the file ...", and give a place but none of the text.
func DecodeJSON(content []byte, into any) error {
	err := json.Unmarshal(content, into)
	var syntax *json.SyntaxError
	var mistyped *json.UnmarshalTypeError
	switch {
	case err == nil:
		return nil
	case len(bytes.TrimSpace(content)) == 0:
		return errors.New("is empty")
	case errors.As(err, &syntax):
		before := content[:syntax.Offset]
		line := bytes.Count(before, []byte("\n")) + 1
		column := len(before) - bytes.LastIndexByte(before, '\n') - 1
		return fmt.Errorf("is not valid JSON at line %d, column %d", line, column)
	case errors.As(err, &mistyped) && mistyped.Field != "":
		return fmt.Errorf("has the wrong kind of value for %q", mistyped.Field)
	default:
		return errors.New("is not a JSON object")
	}
}
