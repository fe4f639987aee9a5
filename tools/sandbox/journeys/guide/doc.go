// Package guide follows the guide in a sandbox, as a newcomer would.
package guide
