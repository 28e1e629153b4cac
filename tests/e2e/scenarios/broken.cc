int main() { return never_declared; }
