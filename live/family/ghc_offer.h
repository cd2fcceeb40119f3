/* The collector's side of a GHC runtime in a member: see MEMBER_GHC_OFFERED. */
#pragma once

#include "live/family/member.h"

/* Answers the member's offer, if it has made one. Its session then has the runtime as a source. */
void ghc_offer_answer(struct family *family, struct member *member);
