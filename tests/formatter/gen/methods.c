/* Calls as OpenJ9 traces them, with each kind of entry and exit. */
#include "ut_mt.h"

#define METHOD(name, signature) 5, "p/App", sizeof(name) - 1, name, sizeof(signature) - 1, signature
#define ENTER(kind, name) CALL(Trc_MethodEntry##kind, METHOD(name, "()V"), 0)
#define ENTER_STATIC(kind, name) CALL(Trc_MethodEntry##kind, METHOD(name, "()V"))
#define LEAVE(kind, name) CALL(Trc_MethodExit##kind, METHOD(name, "()V"))
#define CALL(macro, ...) macro(__VA_ARGS__)

/* Leaves by returning, by an exception, and by an exception as old JVMs traced it. */
#define THRICE(enter, kind, thrown, name) \
    enter(kind, name);                    \
    LEAVE(kind, name);                    \
    enter(kind, name);                    \
    LEAVE(thrown, name);                  \
    enter(kind, name);                    \
    CALL(Trc_MethodExit##thrown##_Obsolete, METHOD(name, "()V"), "E")

int main(void)
{
    UT_MODULE_LOADED(0);
    ENTER_STATIC(S, "main");
    THRICE(ENTER, , X, "plain");
    THRICE(ENTER, C, CX, "compiled");
    THRICE(ENTER, N, NX, "native");
    THRICE(ENTER_STATIC, S, XS, "plainStatic");
    THRICE(ENTER_STATIC, CS, CXS, "compiledStatic");
    THRICE(ENTER_STATIC, NS, NXS, "nativeStatic");
    ENTER(C, "decompiled");
    LEAVE(, "decompiled");
    CALL(Trc_MethodEntryN, METHOD("main", "(I)V"), 0); /* an overload */
    CALL(Trc_MethodExitN, METHOD("main", "(I)V"));
    ENTER_STATIC(S, "last");
    LEAVE(S, "last");
    LEAVE(CS, "main");
    return 0;
}
