// Package pipeline runs the scripts of the shipped GitHub workflow, and other tasks, as a runner with no disk would.
package pipeline
