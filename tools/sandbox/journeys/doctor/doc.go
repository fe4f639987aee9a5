// Package doctor holds the end-to-end tests of doctor, dump and sandbox:break.
package doctor
