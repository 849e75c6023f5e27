/* SHA-256 as sha256sum prints it, which names images. */
#pragma once

enum {
    SHA256_DIGITS = 64
};
