// Package safety tries the tasks as a hurried user would, and checks that they do only what was meant.
package safety
