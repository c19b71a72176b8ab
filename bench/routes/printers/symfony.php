<?php
// `php symfony.php FILE…`, in an application's folder: prints the routes that Symfony loads from these routing files.
// The imports of bundles that are not installed give nothing.
use Symfony\Component\Config;
use Symfony\Component\Routing;

error_reporting(E_ERROR);
require 'Symfony/Bundle/FrameworkBundle/autoload.php';
require 'Symfony/Component/Yaml/autoload.php';
require 'Doctrine/Common/Annotations/autoload.php';
require __DIR__ . '/autoload.php';
// Later versions of Symfony have this name for the same class.
class_alias(Routing\Annotation\Route::class, 'Symfony\Component\Routing\Attribute\Route');
autoload(fn ($class) => str_contains($class, 'Controller') || str_ends_with($class, 'Trait'));

class Absent extends Config\Loader\Loader
{
    public function load($resource, $type = null)
    {
        return new Routing\RouteCollection();
    }

    public function supports($resource, $type = null)
    {
        return !is_string($resource) || $resource[0] === '@' || !in_array($type, [null, 'annotation', 'attribute']);
    }
}

$locator = new Config\FileLocator(getcwd());
$usesComments = shell_exec('grep -rlF "@Route(" src') !== null;
$classes = new Symfony\Bundle\FrameworkBundle\Routing\AnnotatedRouteControllerLoader(
    $usesComments ? new Doctrine\Common\Annotations\AnnotationReader() : null,
);
$directories = new class ($locator, $classes) extends Routing\Loader\AnnotationDirectoryLoader {
    public function supports($resource, $type = null)
    {
        return parent::supports($resource, $type === 'attribute' ? 'annotation' : $type);
    }
};
$loader = new Config\Loader\DelegatingLoader(new Config\Loader\LoaderResolver([
    new Absent(),
    new class ($locator) extends Routing\Loader\YamlFileLoader {
        public function supports($resource, $type = null)
        {
            return !str_starts_with($resource, '@') && parent::supports($resource, $type);
        }
    },
    new Routing\Loader\PhpFileLoader($locator),
    $directories,
    new Routing\Loader\AnnotationFileLoader($locator, $classes),
]));
foreach (array_slice($argv, 1) as $file) {
    foreach ($loader->load($file) as $route) {
        printRoute($route->getMethods(), $route->getPath());
    }
}
