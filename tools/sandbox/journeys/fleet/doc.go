// Package fleet tests and measures the fleet tasks end to end.
package fleet
