package keyrotation

import (
	"context"
	"crypto/rsa"
	"fmt"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform/issuer"
	"hcpkit/tools/internal/platform/signing"
)

// inWorld runs a test in which waiting takes no time.
func inWorld(t *testing.T, name string, test func(*testing.T, *world)) {
	testKeys()
	t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, newWorld(t)) }) })
}

func (w *world) requireRotatedTo(key *rsa.PrivateKey) {
	old := testKeys()[0]
	require.Equal(w, idOf(key), idOf(w.keys().signer))
	require.True(w, w.keys().rotated())
	require.Equal(w, []string{idOf(old), idOf(key)}, w.publishedIDs())
	require.Equal(w, []string{idOf(key), idOf(old)}, w.podsTrust())
	require.Equal(w, idOf(key), idOf(readKey(w.T, w.Keys.PrivatePath)))
	require.Equal(w, idOf(old), idOf(readKey(w.T, w.Keys.KeptPath(&old.PublicKey))))
	require.NoFileExists(w, w.Keys.Next().PrivatePath)
	require.Nil(w, w.keys().next)
	require.Empty(w, w.planned(w.rotation()))
}

func TestThePlanOfARotation(t *testing.T) {
	inWorld(t, "with several API servers", func(t *testing.T, w *world) {
		require.Equal(t, []string{
			"day2/new-key", "day2/store-key", "day2/publish-key", "day2/prove-key", "day2/introduce-key", "day2/key-introduced",
			"day2/switch-key", "day2/key-files", "day2/key-rollout", "day2/record-rotation",
		}, w.planned(w.rotation()))
		require.Zero(t, w.calls+w.generated, "a plan writes nothing")
	})
	inWorld(t, "WAIT=0 keeps the waits before the switch", func(t *testing.T, w *world) {
		w.Wait = false
		require.NoError(t, w.apply(w.rotation()))
		require.True(t, w.keys().switched())
		w.Wait = true
		require.Equal(t, []string{"day2/key-rollout", "day2/record-rotation"}, w.planned(w.rotation()))
	})
}

func TestARotationGoesOnFromAnyCut(t *testing.T) {
	for policy, writes := range map[hyperv1.AvailabilityPolicy]int{hyperv1.HighlyAvailable: 5, hyperv1.SingleReplica: 4} {
		for cut := 1; cut <= 2*writes; cut++ {
			inWorld(t, fmt.Sprint(policy, " at ", cut), func(t *testing.T, w *world) {
				w.Existing.Spec.ControllerAvailabilityPolicy, w.cutAt = policy, cut
				require.ErrorIs(t, w.apply(w.rotation()), errCut)
				require.NoError(t, w.apply(w.rotation()))
				w.requireRotatedTo(testKeys()[1])
			})
		}
	}
}

func TestARotationGoesOnFromAnyCutOnAMachineWithNoFiles(t *testing.T) {
	for cut := 1; cut <= 10; cut++ {
		inWorld(t, fmt.Sprint("at ", cut), func(t *testing.T, w *world) {
			w.cutAt = cut
			require.ErrorIs(t, w.apply(w.rotation()), errCut)
			w.Keys = newCluster(t.TempDir()).Keys
			require.NoError(t, w.apply(w.rotation()))
			require.True(t, w.keys().rotated())
			require.Equal(t, []string{idOf(testKeys()[0]), idOf(w.keys().signer)}, w.publishedIDs(), "no lost key stays published")
		})
	}
}

func TestARetirementGoesOnFromAnyCut(t *testing.T) {
	for cut := 1; cut <= 4; cut++ {
		inWorld(t, fmt.Sprint("at ", cut), func(t *testing.T, w *world) {
			require.NoError(t, w.apply(w.rotation()))
			w.cutAt = w.calls + cut
			require.ErrorIs(t, w.apply(w.retirement()), errCut)
			require.NoError(t, w.apply(w.retirement()))
			only := []string{idOf(testKeys()[1])}
			require.Equal(t, only, w.publishedIDs())
			require.Equal(t, only, w.podsTrust())
		})
	}
}

func TestTheKeyFiles(t *testing.T) {
	old, made, stranger := testKeys()[0], testKeys()[1], testKeys()[3]
	save := func(t *testing.T, key *rsa.PrivateKey, paths ...string) {
		for _, path := range paths {
			require.NoError(t, files.Write(path, signing.PrivatePEM(key)))
		}
	}
	inWorld(t, "a next file with the key in use is no new key", func(t *testing.T, w *world) {
		save(t, old, w.Keys.Next().PrivatePath)
		require.NoError(t, w.apply(w.rotation()))
		w.requireRotatedTo(made)
	})
	inWorld(t, "nor is one with a key that was replaced", func(t *testing.T, w *world) {
		save(t, stranger, w.Keys.Next().PrivatePath, w.Keys.KeptPath(&stranger.PublicKey))
		require.NoError(t, w.apply(w.rotation()))
		w.requireRotatedTo(made)
	})
	inWorld(t, "the old key is saved from the cluster, and a file with another is kept", func(t *testing.T, w *world) {
		save(t, stranger, w.Keys.PrivatePath)
		require.NoError(t, w.apply(w.rotation()))
		w.requireRotatedTo(made)
		require.Equal(t, idOf(stranger), idOf(readKey(t, w.Keys.KeptPath(&stranger.PublicKey))))
	})
	inWorld(t, "a machine that lost the race keeps its own next key", func(t *testing.T, w *world) {
		require.NoError(t, w.apply(w.rotation()))
		w.Keys = newCluster(t.TempDir()).Keys
		save(t, old, w.Keys.PrivatePath)
		save(t, stranger, w.Keys.Next().PrivatePath)
		require.NoError(t, w.apply(w.rotation()))
		w.requireRotatedTo(made)
		require.Equal(t, idOf(stranger), idOf(readKey(t, w.Keys.KeptPath(&stranger.PublicKey))))
	})
}

func TestARotationStops(t *testing.T) {
	inWorld(t, "if someone else changes the keys meanwhile", func(t *testing.T, w *world) {
		r := w.rotation()
		theirs := w.keys().secret
		theirs.Data[oldKeyEntry] = signing.PublicPEM(&testKeys()[3].PublicKey)
		require.NoError(t, w.store.Update(t.Context(), theirs))
		w.looks = 3 // The operator has yet to notice.
		require.ErrorContains(t, w.apply(r), "someone else has changed")
		require.Equal(t, theirs.Data, w.keys().secret.Data)
	})
	inWorld(t, "until the user who hosts the issuer has published the key", func(t *testing.T, w *world) {
		r := w.open()
		r.issuer.Put = nil
		require.NoError(t, r.addRotation())
		require.ErrorContains(t, w.apply(r), "you host the issuer")
		require.Len(t, w.published, 1)
		handedOver, err := os.ReadFile(r.keySetFile())
		require.NoError(t, err)
		require.NoError(t, w.put(t.Context(), issuer.KeySetPath, handedOver, ""))
		w.Keys = newCluster(t.TempDir()).Keys // The second run is on another machine.
		require.NoError(t, w.apply(w.rotation()))
		w.requireRotatedTo(testKeys()[1])
	})
}

func TestARetirementIsRefused(t *testing.T) {
	old := &testKeys()[0].PublicKey
	inWorld(t, "before the switch", func(t *testing.T, w *world) {
		w.cutAt = 6 // After the introduction.
		require.ErrorIs(t, w.apply(w.rotation()), errCut)
		require.ErrorContains(t, w.open().addRetirement(nil), "still signs with the old key")
	})
	inWorld(t, "before the pods have the new key", func(t *testing.T, w *world) {
		w.Wait = false
		require.NoError(t, w.apply(w.rotation()))
		require.ErrorContains(t, w.open().checkUnused(t.Context(), old), "the rotation is not finished")
		require.ErrorContains(t, checkAge(w.keys().secret, time.Now()), "not recorded")
	})
	inWorld(t, "for a day", func(t *testing.T, w *world) {
		require.NoError(t, w.apply(w.rotation()))
		require.ErrorContains(t, checkAge(w.keys().secret, time.Now().Add(24*time.Hour-time.Second)), "24 hours")
		require.NoError(t, checkAge(w.keys().secret, time.Now().Add(24*time.Hour)))
	})
	inWorld(t, "while another cluster signs with the old key", func(t *testing.T, w *world) {
		shared := &corev1.Secret{ObjectMeta: kube.Meta("theirs", "signing"), Data: w.keys().secret.Data}
		require.NoError(t, w.apply(w.rotation()))
		require.NoError(t, w.open().checkUnused(t.Context(), old))
		require.NoError(t, w.store.Create(t.Context(), shared))
		other := &hyperv1.HostedCluster{ObjectMeta: kube.Meta("theirs", "other"), Spec: w.Existing.Spec}
		require.NoError(t, w.store.Create(t.Context(), other))
		require.ErrorContains(t, w.open().checkUnused(t.Context(), old), "theirs/other still signs with the old key")
	})
}

func TestARetirementWithdrawsStrayKeys(t *testing.T) {
	inWorld(t, "and names them in its question", func(t *testing.T, w *world) {
		require.NoError(t, w.apply(w.rotation()))
		old, stray := testKeys()[0], testKeys()[3]
		w.published = append(w.published, signing.JWK(&stray.PublicKey))
		r := w.retirement(signing.JWK(&stray.PublicKey))
		require.Equal(t, "Void every token signed with key "+idOf(stray)+" or "+idOf(old)+"?", r.Job.Confirm(nil))
		require.NoError(t, w.apply(r))
		require.Equal(t, []string{idOf(testKeys()[1])}, w.publishedIDs())
	})
	inWorld(t, "and keeps the key in use, whose ID one of them bears", func(t *testing.T, w *world) {
		inUse := &testKeys()[0].PublicKey
		w.published = append(w.published, strayWithIDOf(inUse))
		w.Keys.Accounted = func(context.Context, string) ([]*rsa.PublicKey, error) { return []*rsa.PublicKey{inUse}, nil }
		site := w.open().issuer
		seen, err := site.Read(t.Context())
		require.NoError(t, err)
		strays, err := site.Unaccounted(t.Context(), w.Keys, seen)
		require.NoError(t, err)

		require.NoError(t, w.apply(w.retirement(strays...)))
		require.Len(t, w.published, 1)
		require.True(t, inUse.Equal(w.published[0].Key))
		require.Empty(t, w.planned(w.retirement(strays...)))
	})
}

func strayWithIDOf(key *rsa.PublicKey) jose.JSONWebKey {
	stray := signing.JWK(&testKeys()[3].PublicKey)
	stray.KeyID = signing.ID(key)
	return stray
}

func TestSignedWith(t *testing.T) {
	token, err := signing.Token(testKeys()[0], "https://issuer.invalid", "subject")
	require.NoError(t, err)
	require.True(t, signedWith([]byte(token), &testKeys()[0].PublicKey))
	require.False(t, signedWith([]byte(token), &testKeys()[1].PublicKey))
	require.False(t, signedWith(nil, &testKeys()[0].PublicKey))
}
