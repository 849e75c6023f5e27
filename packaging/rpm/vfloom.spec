# For Rocky Linux and RHEL 9, with the CRB and EPEL repositories. See docs/install.md.
Name:           vfloom
Version:        0.1.0
Release:        1%{?dist}
Summary:        MPI clusters of KVM guests with SR-IOV adapters
License:        Apache-2.0
Source0:        %{name}-%{version}.tar.gz
ExclusiveArch:  x86_64

BuildRequires:  cmake >= 3.21, gcc, make, pkgconf, scdoc, systemd-rpm-macros
BuildRequires:  elfutils-libelf-devel, hwloc-devel, jansson-devel, libev-devel, libnl3-devel
BuildRequires:  libuuid-devel, libvirt-devel, libxml2-devel, libyaml-devel, nettle-devel
BuildRequires:  libnbd-devel, pmix-devel, rdma-core-devel, xxhash-devel

Requires:       openssh-clients, squashfs-tools
Requires:       %{name}-guest = %{version}-%{release}, %{name}-mpi = %{version}-%{release}
Recommends:     %{name}-mpi-devel = %{version}-%{release}, libnbd, qemu-img, xorriso

# Programs look for their parts at fixed places under the prefix: lib, never lib64.
%global privatelib %{_prefix}/lib/vfloom
# The library is private, and must not satisfy other packages' need for MPICH.
%global __provides_exclude_from ^%{privatelib}/
%global __requires_exclude ^libmpi(ch|_abi)?\\.so
# These scripts run inside Debian images.
%global __requires_exclude_from ^%{_datadir}/vfloom/
%global __brp_mangle_shebangs_exclude_from ^%{_datadir}/vfloom/

%description
From one YAML file, vfloom makes a cluster of KVM guests that own SR-IOV
virtual functions, proves that it is fit for MPI, and runs jobs on it.

%package host
Summary:        The vfloom agent for hypervisors
Requires:       device-mapper, e2fsprogs, iproute, libnbd, qemu-img
Recommends:     libvirt-daemon-kvm, openssh-server
Requires(pre):  shadow-utils

%description host
The service that manages a hypervisor's virtual functions and guests.
Upgrading or removing it leaves guests and their disks alone.

%package guest
Summary:        The vfloom agent for guests
Recommends:     libibverbs

%description guest
The program that sets up and inspects a node. Its service obeys the machine's
hypervisor, and is therefore not enabled by default.

%package mpi
Summary:        The MPI library and launcher of vfloom
Recommends:     hwloc-libs, libibverbs, pmix

%description mpi
A launcher for any MPI, and a library with the ABIs of MPICH, Open MPI and the
MPI standard.

%package mpi-devel
Summary:        The MPI development files of vfloom
Requires:       gcc, %{name}-mpi = %{version}-%{release}

%description mpi-devel
The header and the compiler wrappers of vfloom's MPI library.

%prep
%setup -q

%build
%{?set_build_flags}
cmake -S . -B objects -DBUILD_TESTING=OFF -DCMAKE_INSTALL_PREFIX=%{_prefix}
cmake --build objects %{?_smp_mflags}

%install
DESTDIR=%{buildroot} cmake --install objects
# libvirt's daemons are modular here, and starting libvirtd would stop them.
find %{buildroot} -name vfloom-host.service -path '*/lib/systemd/system/*' \
    -exec sed -i 's/^Wants=libvirtd.service/Wants=virtqemud.service/' {} +
install -D -m 644 packaging/rpm/vfloom.cil %{buildroot}%{_datadir}/selinux/packages/vfloom.cil

%pre host
groupadd --force --system vfloom

%post host
if command -v semodule >/dev/null; then
    semodule --install %{_datadir}/selinux/packages/vfloom.cil && restorecon -iR /var/lib/vfloom || :
fi
%systemd_post vfloom-host.service

%preun host
%systemd_preun vfloom-host.service

%postun host
if [ "$1" = 0 ] && command -v semodule >/dev/null; then semodule --remove vfloom || :; fi
%systemd_postun_with_restart vfloom-host.service

%preun guest
%systemd_preun vfloom-guest.service

%files
%doc CHANGELOG.md docs configs
%{_bindir}/vfloom
%{_prefix}/libexec/vfloom
%{_datadir}/vfloom
%exclude %{_datadir}/vfloom/modulefiles
%{_datadir}/bash-completion/completions/vfloom
%{_datadir}/zsh/site-functions/_vfloom
%{_mandir}/man1/vfloom*
%exclude %{_mandir}/man1/vfloom-mpi*

%files host
%license LICENSE
%{_bindir}/vfloom-host
%{_prefix}/lib/systemd/system/vfloom-host.service
%{_prefix}/lib/sysusers.d/vfloom.conf
%{_datadir}/selinux/packages/vfloom.cil
%{_mandir}/man8/vfloom-host*

%files guest
%license LICENSE
%{_bindir}/vfloom-guest
%{_prefix}/lib/systemd/system/vfloom-guest.service
%{_mandir}/man8/vfloom-guest*

%files mpi
%license LICENSE
%{_bindir}/vfloom-mpiexec
%{privatelib}
%exclude %{privatelib}/mpi
%{_mandir}/man1/vfloom-mpiexec.1*

%files mpi-devel
%{_bindir}/vfloom-mpi[cf]*
%{_includedir}/vfloom
%{privatelib}/mpi
%{_datadir}/vfloom/modulefiles
%{_prefix}/lib/pkgconfig/vfloom-mpi.pc
%{_mandir}/man1/vfloom-mpi[cf]*

%changelog
* Fri Dec 25 2026 vfloom maintainers <maintainers@users.noreply.vfloom.example> - 0.1.0-1
- First release.
