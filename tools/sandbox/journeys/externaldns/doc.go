// Package externaldns holds the end-to-end tests of External DNS for hosted clusters.
package externaldns
