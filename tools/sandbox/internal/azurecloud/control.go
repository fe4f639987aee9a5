package azurecloud

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
)

const (
	inventoryPath  = "/sandbox/inventory"
	knobsPath      = "/sandbox/knobs"
	principalsPath = "/sandbox/principals"
)

// Control reaches a Cloud in another process, through /sandbox/ on its ARM port.
type Control struct {
	ARMEndpoint string
	// Client must trust the Cloud's certificate.
	Client *http.Client
}

// Inventory returns what the subscription and the directory hold.
func (c Control) Inventory(ctx context.Context) (Inventory, error) {
	return callControl[Inventory](ctx, c, http.MethodGet, inventoryPath, nil)
}

// Knobs returns the present settings.
func (c Control) Knobs(ctx context.Context) (Knobs, error) {
	knobs, err := callControl[Knobs](ctx, c, http.MethodGet, knobsPath, nil)
	return knobs.clone(), err
}

// Tune reads the settings, passes them to change and writes them back.
func (c Control) Tune(ctx context.Context, change func(*Knobs)) error {
	knobs, err := c.Knobs(ctx)
	if err != nil {
		return err
	}
	change(&knobs)
	_, err = callControl[Knobs](ctx, c, http.MethodPut, knobsPath, knobs)
	return err
}

// AddPrincipal makes a service principal that holds role on the subscription.
func (c Control) AddPrincipal(ctx context.Context, role Role) (Principal, error) {
	return callControl[Principal](ctx, c, http.MethodPost, principalsPath, role)
}

func callControl[T any](ctx context.Context, c Control, method, path string, body any) (T, error) {
	var result T
	address := strings.TrimSuffix(c.ARMEndpoint, "/") + path
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(toJSON(body)))
	if err != nil {
		return result, err
	}
	request.Header.Set("Content-Type", "application/json")
	err = fetchJSON(c.Client, request, &result)
	return result, err
}

func fetchJSON(client *http.Client, request *http.Request, into any) error {
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(io.LimitReader(response.Body, maxBody))
	if err != nil {
		return fmt.Errorf("read %s: %w", request.URL, err)
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s %s: %s: %.500s", request.Method, request.URL, response.Status, bytes.TrimSpace(content))
	}
	if err := json.Unmarshal(content, into); err != nil {
		return fmt.Errorf("read %s: %w", request.URL, err)
	}
	return nil
}

func (c *Cloud) withControl(arm http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/sandbox/") {
			arm.ServeHTTP(w, r)
			return
		}
		result, err := c.control(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		if err := json.NewEncoder(w).Encode(result); err != nil {
			slog.Debug("the client left before the reply", "error", err)
		}
	})
}

func (c *Cloud) control(r *http.Request) (any, error) {
	switch r.Method + " " + r.URL.Path {
	case "GET " + inventoryPath:
		return c.Inventory(), nil
	case "GET " + knobsPath:
		return c.Knobs(), nil
	case "PUT " + knobsPath:
		var knobs Knobs
		if err := decodeStrictly(r.Body, &knobs); err != nil {
			return nil, err
		}
		return knobs, c.Tune(func(k *Knobs) { *k = knobs })
	case "POST " + principalsPath:
		var role Role
		if err := json.NewDecoder(r.Body).Decode(&role); err != nil {
			return nil, err
		}
		return c.AddPrincipal(role), nil
	}
	return nil, fmt.Errorf("use GET %s, GET or PUT %s, or POST %s", inventoryPath, knobsPath, principalsPath)
}
