package aws

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	route53types "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/platform"
)

func (c *cloud) Remains(ctx context.Context, since time.Time) ([]platform.Made, error) {
	a := c.account
	all, err := a.made.Get(since, func() ([]platform.Made, error) {
		return a.search(ctx, func(infraID string) bool {
			return slices.ContainsFunc(a.clouds, func(c *cloud) bool { return c.id == infraID })
		})
	})
	return slices.DeleteFunc(slices.Clone(all), func(m platform.Made) bool {
		return !m.Bears(c.Cluster, c.management) || slices.ContainsFunc(c.resources, func(r *resource) bool { return slices.Contains(r.deleted, m.ID) })
	}), err
}

func (a *account) EverythingMade(ctx context.Context) ([]platform.Made, error) {
	return a.search(ctx, func(string) bool { return true })
}

// search is a look through the whole account for what bears a cluster's mark. Whatever lies inside a VPC is stood for by the VPC.
type search struct {
	*account
	// wanted saves reading the tags of what, by its name, is another cluster's.
	wanted func(infraID string) bool

	mu     sync.Mutex
	made   []platform.Made
	faults []error
}

func (a *account) search(ctx context.Context, wanted func(infraID string) bool) ([]platform.Made, error) {
	s := &search{account: a, wanted: wanted}
	var looks sync.WaitGroup
	for what, look := range map[string]func(context.Context) error{
		"other regions": s.regionsEnabled, "roles": s.rolesMade, "instance profiles": s.profiles,
		"OIDC providers": s.providers, "private zones": s.zones, "issuers": s.issuers,
	} {
		looks.Go(func() { s.note(what, look(ctx)) })
	}
	looks.Wait()
	slices.SortFunc(s.made, func(a, b platform.Made) int { return strings.Compare(a.Title, b.Title) })
	return s.made, errors.Join(s.faults...)
}

// note lets a user with narrow rights go on, and says what could not be seen.
func (s *search) note(what string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if denied(err) {
		err = fault.Warn("%s were not looked through: %w", what, err)
	}
	s.faults = append(s.faults, err)
}

// add leaves out what belongs to External DNS, which is no cluster's.
func (s *search) add(kind string, list ...found) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range list {
		if infraID := f.tags[infraTag]; infraID != "" && !strings.HasPrefix(infraID, dnsOwnerPrefix) {
			s.made = append(s.made, platform.Made{
				Cluster: cmp.Or(f.tags[clusterTitleTag], f.tags[clusterNameTag]), InfraID: infraID, Management: f.tags[managementTag],
				ID: f.id, Title: kind + " " + f.id,
			})
		}
	}
}

// regionsEnabled passes over other regions that are denied, as organisations deny those that they do not use.
func (s *search) regionsEnabled(ctx context.Context) error {
	used := map[string]bool{s.config.Region: true}
	for _, c := range s.clouds {
		used[c.region] = true
	}
	regions := slices.Collect(maps.Keys(used))
	out, err := s.home().ec2.DescribeRegions(ctx, &ec2.DescribeRegionsInput{})
	if err == nil {
		for _, region := range out.Regions {
			if name := sdk.ToString(region.RegionName); !used[name] {
				regions = append(regions, name)
			}
		}
	}
	var looks sync.WaitGroup
	for _, region := range regions {
		looks.Go(func() {
			switch err := s.networks(ctx, s.in(region)); {
			case used[region]:
				s.note("the networks of "+region, err)
			case err != nil && !denied(err):
				s.note("", fault.Warn("%s was not looked through: %w", region, err))
			}
		})
	}
	looks.Wait()
	return err
}

func (s *search) networks(ctx context.Context, c *clients) error {
	marked := filter("tag-key", infraTag)
	add := func(kind string) func([]found, error) error {
		return func(list []found, err error) error {
			s.add(c.region+" "+kind, list...)
			return err
		}
	}
	vpcs, err := c.vpcs(ctx, marked)
	if err := add("VPC")(each(vpcs, err, func(v ec2types.Vpc) found { return ec2Found(v.VpcId, v.Tags) })); err != nil {
		return err
	}
	addresses, addressErr := c.addresses(ctx, marked)
	gateways, gatewayErr := c.gateways(ctx, marked)
	options, optionErr := c.dhcpOptions(ctx, marked)
	return cmp.Or(
		add("Elastic IP")(each(addresses, addressErr, func(a ec2types.Address) found { return ec2Found(a.AllocationId, a.Tags) })),
		add("internet gateway")(each(gateways, gatewayErr, func(g ec2types.InternetGateway) found { return ec2Found(g.InternetGatewayId, g.Tags) })),
		add("DHCP options")(each(options, optionErr, func(o ec2types.DhcpOptions) found { return ec2Found(o.DhcpOptionsId, o.Tags) })))
}

func (c *clients) listRoles(ctx context.Context) ([]iamtypes.Role, error) {
	return all(ctx, iam.NewListRolesPaginator(c.iam, &iam.ListRolesInput{}), func(p *iam.ListRolesOutput) []iamtypes.Role { return p.Roles })
}

// named reports whether a name is a wanted infra ID with one of the suffixes.
func (s *search) named(name *string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool {
		infraID, has := strings.CutSuffix(sdk.ToString(name), "-"+suffix)
		return has && s.wanted(infraID)
	})
}

// rolesMade reads each role, since IAM's lists have no tags.
func (s *search) rolesMade(ctx context.Context) error {
	suffixes := []string{workerRoleSuffix}
	for _, p := range components {
		suffixes = append(suffixes, p.suffix)
	}
	roles, err := s.home().listRoles(ctx)
	for _, role := range roles {
		if s.named(role.RoleName, suffixes...) {
			out, readErr := s.home().iam.GetRole(ctx, &iam.GetRoleInput{RoleName: role.RoleName})
			if err = cmp.Or(err, unlessAbsent(readErr)); readErr == nil {
				s.add("role", iamFound(sdk.ToString(role.Arn), out.Role.Tags))
			}
		}
	}
	return err
}

func (s *search) profiles(ctx context.Context) error {
	client := s.home().iam
	profiles, err := all(ctx, iam.NewListInstanceProfilesPaginator(client, &iam.ListInstanceProfilesInput{}),
		func(p *iam.ListInstanceProfilesOutput) []iamtypes.InstanceProfile { return p.InstanceProfiles })
	for _, profile := range profiles {
		if s.named(profile.InstanceProfileName, "worker") {
			out, readErr := client.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: profile.InstanceProfileName})
			if err = cmp.Or(err, unlessAbsent(readErr)); readErr == nil {
				s.add("instance profile", iamFound(sdk.ToString(profile.Arn), out.InstanceProfile.Tags))
			}
		}
	}
	return err
}

func (s *search) providers(ctx context.Context) error {
	client := s.home().iam
	list, err := client.ListOpenIDConnectProviders(ctx, &iam.ListOpenIDConnectProvidersInput{})
	if err != nil {
		return err
	}
	for _, provider := range list.OpenIDConnectProviderList {
		out, readErr := client.GetOpenIDConnectProvider(ctx, &iam.GetOpenIDConnectProviderInput{OpenIDConnectProviderArn: provider.Arn})
		if err = cmp.Or(err, unlessAbsent(readErr)); readErr == nil {
			s.add("OIDC provider", iamFound(sdk.ToString(provider.Arn), out.Tags))
		}
	}
	return err
}

func (s *search) zones(ctx context.Context) error {
	c := s.home()
	zones, err := all(ctx, route53.NewListHostedZonesPaginator(c.route53, &route53.ListHostedZonesInput{}),
		func(p *route53.ListHostedZonesOutput) []route53types.HostedZone { return p.HostedZones })
	for _, z := range zones {
		reference, made := strings.CutPrefix(sdk.ToString(z.CallerReference), referencePrefix)
		if infraID, _, _ := strings.Cut(reference, ":"); made && s.wanted(infraID) {
			tags, readErr := c.tagsOfZone(ctx, zoneID(z))
			if err = cmp.Or(err, unlessAbsent(readErr)); readErr == nil {
				// A zone is tagged only after it is made.
				f := found{id: zoneID(z), tags: map[string]string{infraTag: infraID}}
				maps.Copy(f.tags, tags)
				s.add("zone "+plainName(z.Name), f)
			}
		}
	}
	return err
}

// issuers looks in the buckets that bear hcpkit's name, and in those of the run's clusters.
func (s *search) issuers(ctx context.Context) error {
	caller, err := s.identity(ctx)
	if err != nil {
		return err
	}
	buckets, err := all(ctx, s3.NewListBucketsPaginator(s.home().s3, &s3.ListBucketsInput{}), func(p *s3.ListBucketsOutput) []s3types.Bucket { return p.Buckets })
	for _, listed := range buckets {
		name := sdk.ToString(listed.Name)
		if strings.HasPrefix(name, bucketPrefix) || slices.ContainsFunc(s.clouds, func(c *cloud) bool { return c.bucket != nil && c.bucket.name == name }) {
			err = cmp.Or(err, unlessAbsent(s.issuersIn(ctx, s.bucketNamed(ctx, caller, name, "", s.config.Region))))
		}
	}
	return err
}

func (s *search) issuersIn(ctx context.Context, b *bucket) error {
	folders, err := all(ctx, s3.NewListObjectsV2Paginator(b.s3, &s3.ListObjectsV2Input{Bucket: &b.name, ExpectedBucketOwner: b.owner(), Delimiter: new("/")}),
		func(p *s3.ListObjectsV2Output) []s3types.CommonPrefix { return p.CommonPrefixes })
	for _, folder := range folders {
		if infraID := strings.TrimSuffix(sdk.ToString(folder.Prefix), "/"); s.wanted(infraID) {
			stored, readErr := b.storedDocument(ctx, infraID)
			if err = cmp.Or(err, readErr); stored != nil {
				s.add("issuer", *stored)
			}
		}
	}
	return err
}
