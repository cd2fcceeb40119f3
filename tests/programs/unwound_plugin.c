/* A library for unwound.cpp to load late. */
__attribute__((visibility("default"))) void in_plugin(void (*work)(void));

void in_plugin(void (*work)(void))
{
	work();
}
