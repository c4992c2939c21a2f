// SPDX-License-Identifier: GPL-2.0-or-later
// Runs libcharon with the plugin built in. Debian's own charon has one fixed pid file, and looks for plugins only in
// the system's folder.

#include <linux/capability.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "channel.h"
#include "plugin.h"

#define STOCK_PLUGINS "random nonce openssl pem pkcs1 pkcs8 pubkey vici"

// This process parses what strangers send, and needs no privilege for that. It also holds keys, so it dumps no core.
static bool give_up_privileges(void)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

	return syscall(SYS_capset, &header, none) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	       prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == 0;
}

static bool has_channel(void)
{
	int type;
	socklen_t length = sizeof(type);

	return getsockopt(STDIN_FILENO, SOL_SOCKET, SO_TYPE, &type, &length) == 0 && type == SOCK_SEQPACKET;
}

// charon passes over a plugin that is missing. kdf may be, where OpenSSL is recent enough to do its work.
static bool has_stock_plugins(void)
{
	return strstr(lib->plugins->loaded_plugins(lib->plugins), STOCK_PLUGINS) &&
	       lib->plugins->has_feature(lib->plugins, PLUGIN_DEPENDS(KDF, KDF_PRF));
}

static int fail(const char *reason)
{
	fprintf(stderr, "%s\n", reason);
	return EXIT_FAILURE;
}

int main(int argc, char *argv[])
{
	plugin_feature_t features[] = {
		PLUGIN_CALLBACK(kernel_ipsec_register, tunnel_ipsec_create),
			PLUGIN_PROVIDE(CUSTOM, "kernel-ipsec"),
		PLUGIN_CALLBACK(kernel_net_register, tunnel_net_create),
			PLUGIN_PROVIDE(CUSTOM, "kernel-net"),
		PLUGIN_CALLBACK(socket_register, tunnel_socket_create),
			PLUGIN_PROVIDE(CUSTOM, "socket"),
	};

	if (argc != 2 || !has_channel()) {
		return fail("ixward-charon, for strongSwan " VERSION ", is run by `ixward-surelink tunnel` and not by hand");
	}
	if (!give_up_privileges()) {
		return fail("cannot give up privileges");
	}
	signal(SIGPIPE, SIG_IGN);
	if (!library_init(argv[1], "charon") || !libcharon_init()) {
		return fail("cannot initialise strongSwan");
	}
	charon->load_loggers(charon);
	lib->plugins->add_static_features(lib->plugins, "ixward", features, countof(features), TRUE, NULL, NULL);
	if (!charon->initialize(charon, STOCK_PLUGINS " kdf") || !has_stock_plugins()) {
		return fail("cannot load all of strongSwan's plugins " STOCK_PLUGINS " kdf");
	}
	charon->bus->add_listener(charon->bus, &tunnel_listener);
	channel_send((header_t){.kind = KIND_HELLO, .value = PROTOCOL_VERSION}, chunk_from_str(VERSION));
	charon->start(charon);

	// The thread that reads the channel ends the process.
	for (;;) {
		pause();
	}
}
