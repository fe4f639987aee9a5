// Package explain checks the scripts that explain prints, and the issuer's upload, with clients and
// servers that are not ours: az, oc or kubectl, shellcheck and Azurite.
package explain
