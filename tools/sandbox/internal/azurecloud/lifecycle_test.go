package azurecloud

import (
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/authorization/armauthorization/v2"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v7"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/dns/armdns"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/msi/armmsi"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/privatedns/armprivatedns"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armsubscriptions"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/storage/armstorage"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

// These tests use each provider's own client, which accepts only that provider's statuses.

func TestNetworkAndMachineLifecycle(t *testing.T) {
	r := newRig(t, Config{})
	ctx, east, before := t.Context(), new("eastus"), r.Inventory()
	network, compute := client(r, armnetwork.NewClientFactory), client(r, armcompute.NewClientFactory)

	nsg := finish(r, must(network.NewSecurityGroupsClient().BeginCreateOrUpdate(ctx, "main", "nsg", armnetwork.SecurityGroup{
		Location: east,
	}, nil)))
	finish(r, must(network.NewVirtualNetworksClient().BeginCreateOrUpdate(ctx, "main", "vnet", armnetwork.VirtualNetwork{
		Location: east,
		Properties: &armnetwork.VirtualNetworkPropertiesFormat{
			AddressSpace: &armnetwork.AddressSpace{AddressPrefixes: []*string{new("10.0.0.0/16")}},
		},
	}, nil)))
	subnet := finish(r, must(network.NewSubnetsClient().BeginCreateOrUpdate(ctx, "main", "vnet", "nodes", armnetwork.Subnet{
		Properties: &armnetwork.SubnetPropertiesFormat{AddressPrefix: new("10.0.0.0/24"), NetworkSecurityGroup: &nsg.SecurityGroup},
	}, nil)))
	require.Equal(t, armnetwork.ProvisioningStateSucceeded, *subnet.Properties.ProvisioningState)
	address := finish(r, must(network.NewPublicIPAddressesClient().BeginCreateOrUpdate(ctx, "main", "ip", armnetwork.PublicIPAddress{
		Location: east,
	}, nil)))
	balancer := finish(r, must(network.NewLoadBalancersClient().BeginCreateOrUpdate(ctx, "main", "lb", armnetwork.LoadBalancer{
		Location: east, Properties: &armnetwork.LoadBalancerPropertiesFormat{
			FrontendIPConfigurations: []*armnetwork.FrontendIPConfiguration{{
				Name:       new("front"),
				Properties: &armnetwork.FrontendIPConfigurationPropertiesFormat{PublicIPAddress: &address.PublicIPAddress},
			}},
			BackendAddressPools: []*armnetwork.BackendAddressPool{{Name: new("pool")}},
		},
	}, nil)))
	// What was read can be written back.
	finish(r, must(network.NewLoadBalancersClient().BeginCreateOrUpdate(ctx, "main", "lb", balancer.LoadBalancer, nil)))
	nic := finish(r, must(network.NewInterfacesClient().BeginCreateOrUpdate(ctx, "main", "nic", armnetwork.Interface{
		Location: east, Properties: &armnetwork.InterfacePropertiesFormat{IPConfigurations: []*armnetwork.InterfaceIPConfiguration{{
			Name: new("main"),
			Properties: &armnetwork.InterfaceIPConfigurationPropertiesFormat{
				Subnet:                          &subnet.Subnet,
				LoadBalancerBackendAddressPools: balancer.Properties.BackendAddressPools,
			},
		}}},
	}, nil)))
	finish(r, must(compute.NewDisksClient().BeginCreateOrUpdate(ctx, "main", "volume", armcompute.Disk{
		Location: east,
		Properties: &armcompute.DiskProperties{
			CreationData: &armcompute.CreationData{CreateOption: new(armcompute.DiskCreateOptionEmpty)},
		},
	}, nil)))
	machine := finish(r, must(compute.NewVirtualMachinesClient().BeginCreateOrUpdate(ctx, "main", "node", armcompute.VirtualMachine{
		Location: east, Properties: &armcompute.VirtualMachineProperties{
			HardwareProfile: &armcompute.HardwareProfile{VMSize: new(armcompute.VirtualMachineSizeTypes("Standard_D4s_v5"))},
			NetworkProfile:  &armcompute.NetworkProfile{NetworkInterfaces: []*armcompute.NetworkInterfaceReference{{ID: nic.ID}}},
			StorageProfile: &armcompute.StorageProfile{
				OSDisk: &armcompute.OSDisk{Name: new("os"), DeleteOption: new(armcompute.DiskDeleteOptionTypesDelete)},
			},
		},
	}, nil)))

	require.Equal(t, machine.ID, must(compute.NewDisksClient().Get(ctx, "main", "os", nil)).ManagedBy)
	vnet := must(network.NewVirtualNetworksClient().Get(ctx, "main", "vnet", nil))
	require.Equal(t, nic.Properties.IPConfigurations[0].ID, vnet.Properties.Subnets[0].Properties.IPConfigurations[0].ID)
	listed := drain(r, client(r, armresources.NewClient).NewListByResourceGroupPager("main", nil),
		func(p armresources.ClientListByResourceGroupResponse) []*armresources.GenericResourceExpanded {
			return p.Value
		})
	listedNames := mapped(listed, func(g *armresources.GenericResourceExpanded) string { return *g.Name })
	require.ElementsMatch(t, strings.Fields("nsg vnet ip lb nic volume os node"), listedNames)

	r.refuses(r.destroy(*nic.ID), 400, "NicInUse")
	r.refuses(r.destroy(*address.ID), 400, "PublicIPAddressCannotBeDeleted")
	r.refuses(r.destroy(inMain(typeDisk, "os")), 409, "OperationNotAllowed")
	finish(r, must(compute.NewVirtualMachinesClient().BeginDelete(ctx, "main", "node", nil)))
	finish(r, must(compute.NewDisksClient().BeginDelete(ctx, "main", "volume", nil)))
	finish(r, must(network.NewInterfacesClient().BeginDelete(ctx, "main", "nic", nil)))
	finish(r, must(network.NewLoadBalancersClient().BeginDelete(ctx, "main", "lb", nil)))
	finish(r, must(network.NewPublicIPAddressesClient().BeginDelete(ctx, "main", "ip", nil)))
	finish(r, must(network.NewVirtualNetworksClient().BeginDelete(ctx, "main", "vnet", nil)))
	finish(r, must(network.NewSecurityGroupsClient().BeginDelete(ctx, "main", "nsg", nil)))
	require.Equal(t, before, r.Inventory())
}

func TestIdentityAndStorageLifecycle(t *testing.T) {
	r := newRig(t, Config{})
	ctx, east, before := t.Context(), new("East US"), r.Inventory()
	groups, storage := client(r, armresources.NewResourceGroupsClient), client(r, armstorage.NewClientFactory)
	identities := client(r, armmsi.NewUserAssignedIdentitiesClient)
	assignments := client(r, armauthorization.NewRoleAssignmentsClient)

	require.False(t, must(groups.CheckExistence(ctx, "Shared", nil)).Success)
	group := must(groups.CreateOrUpdate(ctx, "Shared", armresources.ResourceGroup{Location: east}, nil))
	require.Equal(t, "eastus", *group.Location)
	require.True(t, must(groups.CheckExistence(ctx, "shared", nil)).Success)
	account := finish(r, must(storage.NewAccountsClient().BeginCreate(ctx, "shared", "issuer", armstorage.AccountCreateParameters{
		Location: east, Kind: new(armstorage.KindStorageV2), SKU: &armstorage.SKU{Name: new(armstorage.SKUNameStandardLRS)},
	}, nil)))
	require.Equal(t, r.BlobEndpoint+"/issuer/", *account.Properties.PrimaryEndpoints.Blob)
	require.False(t, *account.Properties.AllowBlobPublicAccess)
	must(storage.NewAccountsClient().Update(ctx, "shared", "issuer", armstorage.AccountUpdateParameters{
		Properties: &armstorage.AccountPropertiesUpdateParameters{AllowBlobPublicAccess: new(true)},
	}, nil))
	must(storage.NewBlobContainersClient().Create(ctx, "shared", "issuer", "keys", armstorage.BlobContainer{
		ContainerProperties: &armstorage.ContainerProperties{
			PublicAccess: new(armstorage.PublicAccessBlob),
			Metadata:     map[string]*string{"owner": new("me")},
		},
	}, nil))
	containers := drain(r, storage.NewBlobContainersClient().NewListPager("shared", "issuer", nil),
		func(p armstorage.BlobContainersClientListResponse) []*armstorage.ListContainerItem { return p.Value })
	require.Empty(t, containers[0].Properties.Metadata)
	keys := must(storage.NewBlobContainersClient().Get(ctx, "shared", "issuer", "keys", nil))
	require.Equal(t, "me", *keys.ContainerProperties.Metadata["owner"])
	accountName := armstorage.AccountCheckNameAvailabilityParameters{Name: new("issuer")}
	require.False(t, *must(storage.NewAccountsClient().CheckNameAvailability(ctx, accountName, nil)).NameAvailable)

	identity := must(identities.CreateOrUpdate(ctx, "shared", "worker", armmsi.Identity{Location: east}, nil))
	require.Contains(t, *identity.ID, "/resourcegroups/Shared/")
	repeated := must(identities.CreateOrUpdate(ctx, "shared", "worker", armmsi.Identity{Location: east}, nil))
	require.Equal(t, identity.Properties, repeated.Properties)
	for _, name := range []string{"one", "two", "three"} {
		credential := armmsi.FederatedIdentityCredential{
			Properties: &armmsi.FederatedIdentityCredentialProperties{
				Issuer:    new("https://issuer"),
				Subject:   &name,
				Audiences: []*string{new("openshift")},
			},
		}
		must(client(r, armmsi.NewFederatedIdentityCredentialsClient).CreateOrUpdate(ctx, "shared", "worker", name, credential, nil))
	}
	assign := func(scope string) armauthorization.RoleAssignmentsClientCreateResponse {
		parameters := armauthorization.RoleAssignmentCreateParameters{Properties: &armauthorization.RoleAssignmentProperties{
			PrincipalID:      identity.Properties.PrincipalID,
			RoleDefinitionID: new(roleDefinitionsPath + readerRoleID),
			Description:      new("ours"),
		}}
		return must(assignments.Create(ctx, scope, uuid.NewString(), parameters, nil))
	}
	assign(*account.ID)
	onZone := assign(zoneID)
	require.Equal(t, "ours", *onZone.Properties.Description)

	finish(r, must(groups.BeginDelete(ctx, "shared", nil)))
	require.Len(t, r.Inventory(), len(before)+1, "the assignment on the zone outlives its principal")
	must(assignments.DeleteByID(ctx, *onZone.ID, nil))
	require.Equal(t, before, r.Inventory())
	_, err := groups.BeginDelete(ctx, "shared", nil)
	r.refuses(err, 404, "ResourceGroupNotFound")

	must(groups.CreateOrUpdate(ctx, "Shared", armresources.ResourceGroup{Location: east}, nil))
	again := must(identities.CreateOrUpdate(ctx, "shared", "worker", armmsi.Identity{Location: east}, nil))
	require.NotEqual(t, identity.Properties.PrincipalID, again.Properties.PrincipalID)
}

func TestZoneLifecycle(t *testing.T) {
	r := newRig(t, Config{})
	r.create(networkID, networkBody)
	ctx, before := t.Context(), r.Inventory()
	public, private := client(r, armdns.NewClientFactory), client(r, armprivatedns.NewClientFactory)

	zone := must(public.NewZonesClient().CreateOrUpdate(ctx, "Main", "HCP.example.com", armdns.Zone{Location: new(global)}, nil))
	require.Equal(t, subscriptionPath+"/resourceGroups/main/providers/Microsoft.Network/dnszones/hcp.example.com", *zone.ID)
	require.Len(t, zone.Properties.NameServers, 4)
	zonePager := public.NewZonesClient().NewListPager(nil)
	zones := drain(r, zonePager, func(p armdns.ZonesClientListResponse) []*armdns.Zone { return p.Value })
	require.Len(t, zones, 2)

	records := public.NewRecordSetsClient()
	set := armdns.RecordSet{
		Properties: &armdns.RecordSetProperties{TTL: new(int64(60)), ARecords: []*armdns.ARecord{{IPv4Address: new("192.0.2.1")}}},
	}
	write := func(options armdns.RecordSetsClientCreateOrUpdateOptions) (armdns.RecordSetsClientCreateOrUpdateResponse, error) {
		return records.CreateOrUpdate(ctx, "main", "hcp.example.com", "*.apps", armdns.RecordTypeA, set, &options)
	}
	first := must(write(armdns.RecordSetsClientCreateOrUpdateOptions{IfNoneMatch: new("*")}))
	require.Equal(t, "*.apps.hcp.example.com.", *first.Properties.Fqdn)
	_, err := write(armdns.RecordSetsClientCreateOrUpdateOptions{IfNoneMatch: new("*")})
	r.refuses(err, 412, "PreconditionFailed")
	must(write(armdns.RecordSetsClientCreateOrUpdateOptions{IfMatch: first.Etag}))
	ifUnchanged := &armdns.RecordSetsClientDeleteOptions{IfMatch: first.Etag}
	_, err = records.Delete(ctx, "main", "hcp.example.com", "*.apps", armdns.RecordTypeA, ifUnchanged)
	r.refuses(err, 412, "PreconditionFailed")
	require.Len(t, drain(r, records.NewListByDNSZonePager("main", "hcp.example.com", nil),
		func(p armdns.RecordSetsClientListByDNSZoneResponse) []*armdns.RecordSet { return p.Value }), 3)
	finish(r, must(public.NewZonesClient().BeginDelete(ctx, "main", "hcp.example.com", nil)))

	privateZone := armprivatedns.PrivateZone{Location: new(global)}
	inner := finish(r, must(private.NewPrivateZonesClient().BeginCreateOrUpdate(ctx, "main", "c.example.com", privateZone, nil)))
	wantedLink := armprivatedns.VirtualNetworkLink{
		Location: new(global),
		Properties: &armprivatedns.VirtualNetworkLinkProperties{
			RegistrationEnabled: new(false),
			VirtualNetwork:      &armprivatedns.SubResource{ID: new(networkID)},
		},
	}
	links := private.NewVirtualNetworkLinksClient()
	link := finish(r, must(links.BeginCreateOrUpdate(ctx, "main", "c.example.com", "link", wantedLink, nil)))
	require.Equal(t, armprivatedns.VirtualNetworkLinkStateCompleted, *link.Properties.VirtualNetworkLinkState)
	must(private.NewRecordSetsClient().CreateOrUpdate(ctx, "main", "c.example.com", armprivatedns.RecordTypeA, "api",
		armprivatedns.RecordSet{Properties: &armprivatedns.RecordSetProperties{TTL: new(int64(60))}}, nil))
	r.refuses(r.destroy(*inner.ID), 409, "CannotDeleteResource")
	finish(r, must(private.NewVirtualNetworkLinksClient().BeginDelete(ctx, "main", "c.example.com", "link", nil)))
	finish(r, must(private.NewPrivateZonesClient().BeginDelete(ctx, "main", "c.example.com", nil)))
	require.Equal(t, before, r.Inventory())
}

func TestSubscriptionFacts(t *testing.T) {
	r := newRig(t, Config{})
	ctx := t.Context()
	r.tune(func(k *Knobs) {
		k.UnregisteredProviders, k.UnregisteredFeatures = []string{"Microsoft.Storage"}, []string{encryptionAtHost}
		k.SKURestrictions = []SKURestriction{{Size: "Standard_D4ps_v5", Location: "eastus", Zones: []string{"3"}}}
	})
	subscriptions := must(armsubscriptions.NewClient(r.credential, r.options()))
	require.Equal(t, r.TenantID, *must(subscriptions.Get(ctx, r.SubscriptionID, nil)).TenantID)
	_, err := subscriptions.Get(ctx, uuid.NewString(), nil)
	r.refuses(err, 404, "SubscriptionNotFound")
	locations := drain(r, subscriptions.NewListLocationsPager(r.SubscriptionID, nil),
		func(p armsubscriptions.ClientListLocationsResponse) []*armsubscriptions.Location { return p.Value })
	require.Equal(t, "eastus", *locations[0].Name)

	providers := client(r, armresources.NewProvidersClient)
	require.Equal(t, "NotRegistered", *must(providers.Get(ctx, "microsoft.storage", nil)).RegistrationState)
	r.refuses(r.put(accountID, accountBody("")), 409, "MissingSubscriptionRegistration")
	require.Equal(t, "Registered", *must(providers.Register(ctx, "Microsoft.Storage", nil)).RegistrationState)
	const feature = subscriptionPath + "/providers/Microsoft.Features/providers/Microsoft.Compute/features/EncryptionAtHost"
	require.Equal(t, "NotRegistered", r.property(feature, "state"))
	r.answers(r.arm("POST", feature+"/register", ""), 200, `"Registered"`)

	inEastUS := &armcompute.ResourceSKUsClientListOptions{Filter: new("location eq 'eastus'")}
	skus := drain(r, client(r, armcompute.NewResourceSKUsClient).NewListPager(inEastUS),
		func(p armcompute.ResourceSKUsClientListResponse) []*armcompute.ResourceSKU { return p.Value })
	require.Len(t, skus, len(sizes))
	for _, offered := range skus {
		require.Equal(t, *offered.Name == "Standard_D4ps_v5", len(offered.Restrictions) == 1, *offered.Name)
	}
}
