/*
 * The simple functions of libm that the library uses. Loading libm itself is a quarter of what the
 * library would cost each program at its start. The linker still adds libm if any other is needed.
 * These are not exported, so the host keeps libm's own.
 */
#include <math.h>

#define ALL_WHOLE 0x1p52 /* from here on, every double is a whole number */

double fmin(double left, double right)
{
	return left < right || isnan(right) ? left : right;
}

double fmax(double left, double right)
{
	return left > right || isnan(right) ? left : right;
}

float fminf(float left, float right)
{
	return left < right || isnan(right) ? left : right;
}

float fmaxf(float left, float right)
{
	return left > right || isnan(right) ? left : right;
}

double round(double value)
{
	if (!(fabs(value) < ALL_WHOLE))
		return value;

	const double whole = (double)(long long)value;

	return copysign(fabs(whole) + (fabs(value - whole) >= 0.5), value);
}

/* As in libm, the result is unspecified if it is out of range. */
long long llround(double value)
{
	return fabs(value) < 0x1p63 ? (long long)round(value) : 0;
}

long lround(double value)
{
	return llround(value);
}

long lroundf(float value)
{
	return llround((double)value);
}

#ifdef __x86_64__
double sqrt(double value)
{
	__asm__("sqrtsd %0, %0" : "+x"(value));
	return value;
}
#endif
