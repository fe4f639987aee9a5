package aws

import (
	"context"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"hcpkit/tools/internal/engine/graph"
)

const profileSuffix = "worker"

func (c *cloud) profileName() string { return c.named(profileSuffix) }

func (f *foundation) addWorkerProfile(b *graph.Builder, role handle) handle {
	name, roleName := f.profileName(), f.named(workerRoleSuffix)
	return f.add(b, resource{
		stepID: "aws/worker-profile", title: "instance profile " + name, kind: "iam:instance-profile",
		rights: []graph.Right{
			{Action: sidPassWorkerRole, Scope: f.roleARN(workerRoleSuffix)},
			{Action: sidWorkerProfile, Scope: iamARN(f.caller, "instance-profile/"+name)},
		},
		needs: graph.Nodes(role),
		spare: f.spareRoles,
		find:  f.findProfile,
		create: func(ctx context.Context, tags tagSet) error {
			in := &iam.CreateInstanceProfileInput{InstanceProfileName: &name, Tags: iamTags(tags)}
			return errOf(f.iam.CreateInstanceProfile(ctx, in))
		},
		tag: func(ctx context.Context, _ string, tags tagSet) error {
			return errOf(f.iam.TagInstanceProfile(ctx, &iam.TagInstanceProfileInput{InstanceProfileName: &name, Tags: iamTags(tags)}))
		},
		remove: f.removeProfile,
		explain: func(_ context.Context, _ string, tags tagSet) []string {
			return []string{
				f.command("iam create-instance-profile --instance-profile-name ? --tags ?", name, compact(iamTags(tags))),
				f.command("iam add-role-to-instance-profile --instance-profile-name ? --role-name ?", name, roleName),
			}
		},
		explainRemove: func(context.Context, string) []string {
			return []string{
				f.command("iam remove-role-from-instance-profile --instance-profile-name ? --role-name ?", name, roleName),
				f.command("iam delete-instance-profile --instance-profile-name", name),
			}
		},
	})
}

// readProfile also returns the name of the role that the profile holds, or "".
func (c *clients) readProfile(ctx context.Context, name string) (profile found, held string, _ error) {
	out, err := c.iam.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &name})
	if err != nil {
		return profile, "", err
	}
	if roles := out.InstanceProfile.Roles; len(roles) > 0 {
		held = sdk.ToString(roles[0].RoleName)
	}
	have := iamFound(sdk.ToString(out.InstanceProfile.Arn), out.InstanceProfile.Tags)
	have.uid = sdk.ToString(out.InstanceProfile.InstanceProfileId)
	return have, held, nil
}

func (c *cloud) findProfile(ctx context.Context) ([]found, error) {
	name, roleName := c.profileName(), c.named(workerRoleSuffix)
	profile, held, err := c.readProfile(ctx, name)
	if err != nil {
		return nil, ignoreAbsent(err)
	}
	if held != "" {
		profile.left = graph.Compare("role", roleName, held)
		return []found{profile}, nil
	}
	profile.expect("role", roleName, "", func(ctx context.Context) error {
		in := &iam.AddRoleToInstanceProfileInput{InstanceProfileName: &name, RoleName: &roleName}
		// A profile holds one role, so a repeated request exceeds that limit.
		return ignore(errOf(c.iam.AddRoleToInstanceProfile(ctx, in)), "LimitExceeded")
	})
	return []found{profile}, nil
}

func (c *cloud) removeProfile(ctx context.Context, _ string) error {
	name := c.profileName()
	_, held, err := c.readProfile(ctx, name)
	if err != nil {
		return err
	}
	if held != "" {
		in := &iam.RemoveRoleFromInstanceProfileInput{InstanceProfileName: &name, RoleName: &held}
		if _, err := c.iam.RemoveRoleFromInstanceProfile(ctx, in); ignoreAbsent(err) != nil {
			return err
		}
	}
	return errOf(c.iam.DeleteInstanceProfile(ctx, &iam.DeleteInstanceProfileInput{InstanceProfileName: &name}))
}
