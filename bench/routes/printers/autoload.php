<?php
// Loads the application's classes by the `psr-4` of its composer.json. What it takes from packages that are not
// installed becomes an empty stand-in, and so does each class for which `$isNeeded` says no.
function autoload(callable $isNeeded): void
{
    $folders = json_decode(file_get_contents('composer.json'), true)['autoload']['psr-4'];
    spl_autoload_register(function (string $class) use ($folders, $isNeeded) {
        foreach ($folders as $prefix => $folder) {
            $file = rtrim(((array) $folder)[0], '/') . '/' . strtr(substr($class, strlen($prefix)), '\\', '/') . '.php';
            if (str_starts_with($class, $prefix) && is_file($file) && $isNeeded($class)) {
                // Debian's PHP is older than typed constants.
                $source = preg_replace('/const \w+ (\w+ =)/', 'const $1', file_get_contents($file), count: $typed);
                return $typed ? eval(substr($source, strlen('<?php'))) : require $file;
            }
        }
        $cut = strrpos($class, '\\');
        if ($cut === false) {
            return;
        }
        [$space, $name] = [substr($class, 0, $cut), substr($class, $cut + 1)];
        $declaration = match (true) {
            str_ends_with($name, 'Interface') => "interface $name {}",
            str_ends_with($name, 'Trait') => "trait $name {}",
            default => "/** @Annotation */ class $name { function __construct(...\$args) {} function __invoke() {} function __call(\$name, \$args) {} static function __callStatic(\$name, \$args) { return true; } }",
        };
        eval("namespace $space; $declaration");
    });
}

function printRoute(array $methods, string $path): void
{
    $methods = array_filter(explode('|', implode('|', $methods)));
    $named = count($methods) > 1 ? array_diff($methods, ['HEAD']) : $methods;
    foreach (count($methods) % 7 === 0 ? ['ANY'] : $named as $method) {
        echo $method, ' /', ltrim($path, '/'), "\n";
    }
}
