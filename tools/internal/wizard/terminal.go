package wizard

import (
	"context"
	"errors"
	"io"

	"charm.land/huh/v2"

	"hcpkit/tools/internal/fault"
)

// prompt asks for text, or with choices for one of them.
type prompt struct {
	title, hint, suggestion string
	choices                 []string
}

type asker interface {
	ask(context.Context, prompt) (string, error)
}

type terminal struct {
	in  io.Reader
	out io.Writer
}

func (t terminal) ask(ctx context.Context, p prompt) (string, error) {
	const mostRows = 12
	answer := p.suggestion
	var field huh.Field = huh.NewInput().Title(p.title).Description(p.hint).Value(&answer)
	if len(p.choices) > 0 {
		list := huh.NewSelect[string]().Title(p.title).Description(p.hint).Options(huh.NewOptions(p.choices...)...).Value(&answer)
		if len(p.choices) > mostRows {
			list.Height(mostRows)
		}
		field = list
	}
	err := huh.NewForm(huh.NewGroup(field)).WithTheme(huh.ThemeFunc(huh.ThemeBase16)).WithInput(t.in).WithOutput(t.out).RunWithContext(ctx)
	if errors.Is(err, huh.ErrUserAborted) {
		return "", fault.New("stopped, so nothing was written")
	}
	return answer, err
}
