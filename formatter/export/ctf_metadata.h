/* All that differs between the versions of CTF is the language of the `metadata` file. */
#ifndef WTRI_CTF_METADATA_H
#define WTRI_CTF_METADATA_H

#include "export/ctf_layout.h"

struct wtri_ctf_language {
    void (*declare_trace)(struct wtri_text *out); /* with its one clock and one class of stream */
    void (*declare_class)(struct wtri_text *out, const struct wtri_ctf_class *class);
};

extern const struct wtri_ctf_language wtri_ctf_tsdl, wtri_ctf_json;

#endif
