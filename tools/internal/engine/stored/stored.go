// Package stored gives the records that hcpkit keeps a format version.
package stored

import "hcpkit/tools/internal/engine/fault"

// Format is the version that this release writes. A record that names none has format 1.
const Format = 1

// Readable refuses a record of a later release, which this one would misread or write back with less in it.
func Readable(title string, format int) error {
	if format <= Format {
		return nil
	}
	return fault.New("%s has format %d, and this hcpkit reads up to format %d", title, format, Format).
		Fix("Use the hcpkit that wrote it, or a later one.")
}
