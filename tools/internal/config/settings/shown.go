package settings

import "hcpkit/tools/internal/engine/fault"

// Shown is a setting's value for a log. It withholds a secret, a patch given
// in place of its file, and a faulty value, which may be a secret in the wrong place.
func (v *Values) Shown(setting Any) string {
	s := setting.row()
	text := v.Text(s)
	switch {
	case text == "":
		return ""
	case s.Secret:
		return fault.Masked
	case v.Fault(s) != nil:
		return "[faulty]"
	case looksLikeContent(text) || isInlineYAML(text):
		return "[content]"
	}
	return text
}
