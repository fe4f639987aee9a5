package awscloud

import (
	"cmp"
	"encoding/xml"
	"strings"
)

// Node is an element of a reply.
type Node struct {
	XMLName  xml.Name
	Value    string `xml:",chardata"`
	Children []Node `xml:",any"`
}

// All finds the elements of that name, at any depth but not within each other.
func (n Node) All(name string) (found []Node) {
	for _, child := range n.Children {
		if child.XMLName.Local == name {
			found = append(found, child)
		} else {
			found = append(found, child.All(name)...)
		}
	}
	return found
}

// Texts gives the text of each element that All finds.
func (n Node) Texts(name string) (texts []string) {
	for _, found := range n.All(name) {
		texts = append(texts, strings.TrimSpace(found.Value))
	}
	return texts
}

// Text is that of the child of that name, or else of the first such element further down.
func (n Node) Text(name string) string {
	for _, child := range n.Children {
		if child.XMLName.Local == name {
			return strings.TrimSpace(child.Value)
		}
	}
	return cmp.Or(n.Texts(name)...)
}

// Items are the members of every list of that name.
func (n Node) Items(list string) (items []Node) {
	for _, found := range n.All(list) {
		items = append(items, found.Children...)
	}
	return items
}

func parse(body []byte) (n Node) {
	_ = xml.Unmarshal(body, &n) // Replies that are empty, or not XML, have no elements.
	return n
}

func escaped(text string) string {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(text)) // A Builder cannot fail.
	return out.String()
}
