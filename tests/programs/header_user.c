/*
 * Uses every macro, as C or as C++. It is compiled twice, once with -DLIBRARY, and the two halves
 * share the inline functions.
 */
#include <evtap.h>
#include <stdio.h>

#ifdef __cplusplus
template <typename T> T shared(T value)
{
	EVTAP_SCOPE("shared");
	return value;
}

struct early {
	early()
	{
		EVTAP_SCOPE("early");
	}
};

inline void fail()
{
	EVTAP_SCOPE("left");
	throw 1;
}

static void leave()
{
	try {
		fail();
	} catch (int) {
	}
}

extern "C" int use_in_library();
#else
inline int shared(int value)
{
	EVTAP_SCOPE("shared");
	return value;
}

static void leave(void)
{
	for (;;) {
		EVTAP_SCOPE("left");
		break;
	}
}

int use_in_library(void);
#endif

#ifdef LIBRARY
#ifndef __cplusplus
extern int shared(int value);
#endif

int use_in_library(void)
{
	EVTAP_SCOPE_IN("library", "inside");

	leave();
	return shared(1);
}
#else
#ifdef __cplusplus
static early before_main;
#else
__attribute__((constructor)) static void before_main(void)
{
	EVTAP_SCOPE("early");
}
#endif

#define TWO_ON_ONE_LINE                                                                            \
	EVTAP_SCOPE("first");                                                                      \
	EVTAP_SCOPE("second")

int main(void)
{
	int evaluated = 0;

	{
		TWO_ON_ONE_LINE;
	}
	leave();
	EVTAP_BEGIN("pair");
	EVTAP_COUNTER("count", evaluated += shared(1) + use_in_library());
	EVTAP_TEXT("text", "value");
	EVTAP_NUMBER("size", sizeof(evaluated));
	EVTAP_NUMBER("ratio", 0.5F);
	EVTAP_NUMBER("truth", evaluated > 1);
	EVTAP_ERROR("failed");
	EVTAP_END("pair");
	EVTAP_CACHE_HIT("library", "inside");
	EVTAP_MARK("mark");
	evtap_trace("START text");
	evtap_trace("STOP text");
	printf("done %d\n", evaluated);
	fflush(stdout);
	return getchar() != EOF;
}
#endif
