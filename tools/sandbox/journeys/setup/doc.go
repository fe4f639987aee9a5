// Package setup follows a user from an empty subscription to a running cluster and back.
package setup
