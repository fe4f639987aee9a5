package azurecloud

import (
	"crypto/rand"
	"strconv"
	"time"

	"github.com/google/uuid"
)

// directory is the tenant. Its objects have the JSON shape that Graph gives them.
type directory struct {
	applications map[string]*application // by application ID
	principals   map[string]*principal   // by object ID
	clients      map[string]*principal   // by application ID
	// grants holds each principal's role assignments, which outlive it.
	grants map[string]map[*resource]*roleDefinition
	issued map[uuid.UUID]int
}

type application struct {
	ID    string `json:"id"`
	AppID string `json:"appId"`
	applicationFields
	Passwords []password `json:"passwordCredentials"`

	federated []federatedCredential
}

// applicationFields are those that a client may write.
type applicationFields struct {
	DisplayName    string   `json:"displayName"`
	UniqueName     string   `json:"uniqueName,omitempty"`
	Description    string   `json:"description,omitempty"`
	Notes          string   `json:"notes,omitempty"`
	SignInAudience string   `json:"signInAudience,omitempty"`
	Tags           []string `json:"tags"`
}

type password struct {
	KeyID       string    `json:"keyId,omitempty"`
	DisplayName string    `json:"displayName"`
	Hint        string    `json:"hint,omitempty"`
	Start       time.Time `json:"startDateTime,omitzero"`
	End         time.Time `json:"endDateTime,omitzero"`
	// Text is shown once, in the reply to addPassword.
	Text string `json:"secretText,omitempty"`

	secret  string
	created time.Time
}

type principal struct {
	ID          string   `json:"id"`
	AppID       string   `json:"appId"`
	DisplayName string   `json:"displayName"`
	Type        string   `json:"servicePrincipalType"`
	Notes       string   `json:"notes,omitempty"`
	Tags        []string `json:"tags,omitempty"`

	identity            *resource
	managesApplications bool
	readsApplications   bool
	created             time.Time
}

func newDirectory() directory {
	return directory{
		applications: map[string]*application{},
		principals:   map[string]*principal{},
		clients:      map[string]*principal{},
		grants:       map[string]map[*resource]*roleDefinition{},
		issued:       map[uuid.UUID]int{},
	}
}

// nextGUID returns the same sequence in every Cloud, and never the same GUID twice.
func (d *directory) nextGUID(purpose, name string) string {
	series := derivedGUID(purpose, name)
	d.issued[series]++
	return derivedGUID(series.String(), strconv.Itoa(d.issued[series])).String()
}

func (d *directory) addApplication(given applicationFields) *application {
	appID := d.nextGUID("application", given.DisplayName)
	app := &application{ID: derivedGUID("application", appID).String(), AppID: appID, applicationFields: given}
	d.applications[appID] = app
	return app
}

func principalID(appID string) string { return derivedGUID("principal", appID).String() }

func (d *directory) addPrincipal(p *principal) *principal {
	p.ID = principalID(p.AppID)
	p.created = time.Now()
	if p.identity == nil {
		p.ID = d.nextGUID("principal", p.AppID)
	}
	d.principals[p.ID], d.clients[p.AppID] = p, p
	return p
}

func (d *directory) removePrincipal(appID string) {
	if p := d.clients[appID]; p != nil {
		delete(d.principals, p.ID)
		delete(d.clients, appID)
	}
}

// addPassword returns the new password with its text.
func (a *application) addPassword(p password) password {
	p.KeyID = uuid.NewString()
	p.secret = rand.Text()
	p.Text = ""
	p.created = time.Now()
	p.Hint = p.secret[:3]
	if p.Start.IsZero() {
		p.Start = time.Now().UTC().Truncate(time.Second)
	}
	if p.End.IsZero() {
		p.End = p.Start.AddDate(2, 0, 0)
	}
	a.Passwords = append(a.Passwords, p)
	p.Text = p.secret
	return p
}
