// Package promises holds hcpkit to its first release: scripts written against that keep working, and what it stored still opens.
package promises
